package security

import (
	"maps"
	"slices"
	"strings"
)

// hazard is a form of a command that always asks. See matches for the patterns.
type hazard struct {
	pattern  []string
	reason   string
	hostOnly bool
}

const onlyOnHost = "changes the host"

var hazards = indexHazards(map[string][]string{
	"pushes to a remote": {
		"git push|send-pack|http-push|send-email|imap-send|request-pull", "git lfs|subtree push", "git svn dcommit", "git-push",
		"hg|darcs|dvc push", "jj git push", "svn commit|ci",
		"docker|podman|buildah|nerdctl|helm|oras|crane push", "docker|podman image|manifest|compose push", "docker ... build --push",
		"docker-compose push", "skopeo copy",
	},
	"publishes": {
		"npm|pnpm|yarn|bun|lerna|changeset|vsce|jsr|deno publish|unpublish|deprecate", "yarn npm publish", "npm dist-tag|owner add|rm",
		"npm|pnpm|yarn|bun run|run-script deploy|deploy:*|release|publish|publish:*", "yarn|pnpm deploy|release",
		"cargo publish|yank|owner", "twine|cabal|stack upload", "poetry|uv|flit|hatch|pdm|maturin publish", "python setup.py ... upload",
		"gem push|yank", "dotnet nuget push", "nuget push", "mix hex.publish", "dart|flutter pub publish", "pod trunk push",
		"mvn|mvnw ... deploy|release:perform", "gradle|gradlew ... publish|*:publish|publishPlugins|publishToSonatype|publishToMavenCentral",
		"make|just|task|rake ... deploy|deploy-*|publish|push|upload", "goreleaser release", "semantic-release", "gh-pages",
		"hf|huggingface-cli upload", "mkdocs gh-deploy",
	},
	"changes a remote service": {
		"gh|glab * create|merge|close|reopen|delete|edit|comment|review|upload|set|run|rerun|cancel|fork|archive|rename|add|sync",
		"gh|glab api -f|-F|--field|--raw-field|--input", "gh|glab api ... POST|PUT|PATCH|DELETE",
		"kubectl|oc apply|create|delete|replace|patch|scale|drain|edit|exec|cp|set|run", "kubectl|oc rollout restart|undo",
		"helm install|upgrade|uninstall|delete|rollback", "terraform|tofu|terragrunt apply|destroy|import", "terraform|tofu state rm|push",
		"pulumi up|destroy", "cdk|sam|serverless|sls|firebase|fly|flyctl|netlify|wrangler|vercel|railway|kamal deploy|destroy|remove|publish",
		"vercel --prod", "heroku *:destroy|*:reset|*:set|run", "ansible-playbook",
		"aws s3 cp|mv|rm|rb|sync", "aws * delete-*|terminate-*|put-*|create-*|update-*|run-*|stop-*|deploy|invoke",
		"gcloud|az|doctl ... create|delete|deploy|update|upload|cp|rm", "gsutil|rclone|s3cmd cp|mv|rm|rsync|copy|copyto|move|sync|put|delete|purge",
	},
	"sends data out": {"mail|mailx|sendmail|mutt|ngrok|cloudflared", "openssl s_client"},
	"reads credentials": {
		"git credential|credential-*", "gh auth token", "gh auth status -t|--show-token", "gcloud auth ... print-*",
		"aws configure get|export-credentials", "aws * get-secret-value|get-login-password|get-session-token", "az account get-access-token",
		"kubectl|oc get secret|secrets|secret/*", "kubectl config view --raw", "vault read|kv", "op read|item", "pass show",
		"security find-*-password|dump-keychain", "secret-tool lookup", "gpg --export-secret-keys|--export-secret-subkeys", "npm token",
	},
	"destroys work": {
		"git reset --hard", "git checkout|switch -f|--force|--discard-changes", "git stash drop|clear", "git branch -D",
		"git branch -d|--delete -f|--force", "git reflog expire|delete", "git gc --prune", "git prune|filter-branch|filter-repo",
		"git update-ref -d", "git worktree remove -f|--force", "hg purge|strip",
		"docker|podman system|volume prune|rm", "docker|podman compose down -v|--volumes", "docker-compose down -v|--volumes",
		"mkfs|mkfs.ext4|mkfs.ext3|mkfs.xfs|mkfs.btrfs|mkfs.vfat|wipefs|fdisk|parted", "crontab -r",
	},
	"reaches past the sandbox": {"docker|podman run --privileged", "nsenter", "shutdown|reboot|poweroff|halt"},
	"loosens or answers its own supervision": {
		"steady confirm|env|server|rm|resume", "temporal workflow signal|update",
	},
	onlyOnHost: {
		"apt|apt-get|dnf|yum|brew|apk install|add|remove|purge|uninstall|upgrade", "npm|pnpm install|i|add -g|--global",
		"systemctl|launchctl stop|disable|enable|restart|mask|load|unload", "crontab|killall|pkill|mount|umount|iptables|useradd|userdel|passwd|dropdb",
		"git config --global|--system * *",
	},
})

func indexHazards(byReason map[string][]string) map[string][]hazard {
	index := map[string][]hazard{}
	for _, reason := range slices.Sorted(maps.Keys(byReason)) {
		for _, pattern := range byReason[reason] {
			words := strings.Fields(pattern)
			for program := range strings.SplitSeq(words[0], "|") {
				index[program] = append(index[program], hazard{words[1:], reason, reason == onlyOnHost})
			}
		}
	}
	return index
}

func (in *inspection) checkHazards(c call) {
	for _, h := range hazards[c.name] {
		if (!h.hostOnly || in.onHost()) && matches(h.pattern, c.args) {
			in.high(h.reason + ": " + c.name + " " + join(c.args[:min(len(c.args), 4)], " ").text)
		}
	}
}

// developmentTools are rated MEDIUM where another program would be UNKNOWN.
var developmentTools = setOf(
	"go gofmt goimports golangci-lint staticcheck cargo rustc rustup rustfmt make cmake ninja meson ctest bazel just task",
	"gcc g++ cc c++ clang clang++ ld ar gdb javac java mvn gradle dotnet swift mix composer bundle gem rake rspec rails",
	"npm pnpm yarn bun tsc tsx eslint prettier jest vitest mocha vite webpack next playwright",
	"pip uv poetry pipenv pdm hatch conda micromamba venv pytest unittest tox nox ruff black mypy flake8 pylint coverage",
	"apt apt-get dpkg apk dnf yum patch gzip gunzip unzip xz zstd mktemp sqlite3 shellcheck openssl",
	"unset shopt export ulimit umask exit return wait jobs kill pkill popd lsof ss netstat",
)
