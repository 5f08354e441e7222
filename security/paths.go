package security

import (
	"path"
	"slices"
	"strings"
)

const (
	credentialNames = ".ssh|.aws|.gnupg|.azure|.netrc|.git-credentials|.pypirc|.pgpass|.vault-token|.password-store|" +
		"id_rsa|id_dsa|id_ecdsa|id_ed25519|keychains|credentials.json|credentials.toml|service-account*.json"
	credentialPaths = "/etc/shadow|/etc/gshadow|/etc/ssl/private*|/proc/*/environ|/run/secrets*|/var/run/secrets*|*/.kube|*/.kube/config|" +
		"*/.docker/config.json|*/.config/gcloud*|*/.config/gh|*/.config/gh/*|*/.cargo/credentials|*/.gem/credentials|" +
		"/~/.npmrc|/root/.npmrc|/home/*/.npmrc|/~/.m2/settings.xml|/~/.*_history|/~/.steady*|/~/.config/steady*|/~/.local/*/steady*"
	// secretFiles are a project's own. Its programs load them every day, so only showing them asks.
	secretFiles   = ".env|.env.*|*.env|.envrc|*.p12|*.pfx|*key.pem|*.key|secrets.y*ml|secrets.json|*.tfstate"
	secretSamples = "*example*|*sample*|*template*|*.dist|*.defaults|*test*|go.env"
	// preciousFiles are ignored by most projects, so that no checkpoint has them, and cannot be built again.
	preciousFiles = secretFiles + "|*.sqlite|*.sqlite3|*.db"
	// preciousFolders hold a project's work when they lie at its top.
	preciousFolders = "src|data|uploads|backups"
	scratchFolders  = "/tmp/*|/var/tmp/*|/private/tmp/*|/var/folders/*|/private/var/folders/*|/dev/shm/*"
	caches          = "*/.cache|*/.cache/*|*/.npm|*/.npm/*|*/.m2/repository*|*/.gradle/caches*|*/go/pkg*|*/.cargo/registry*|/var/cache/*|/var/lib/apt/lists*"
)

// resolve makes a path absolute. One that begins with a hole stays as it is.
func (in *inspection) resolve(file string) string {
	if file == "~" || strings.HasPrefix(file, "~/") {
		file = "/" + file
	}
	if path.IsAbs(file) || strings.HasPrefix(file, hole) {
		return path.Clean(file)
	}
	return path.Join(in.dir, file)
}

func within(file, folder string) bool {
	return file == folder || folder == "/" || strings.HasPrefix(file, folder+"/")
}

// covers reports whether a path, which may be a glob, names folder, all that is in it, or a folder above it.
func covers(glob, folder string) bool {
	glob = strings.TrimSuffix(strings.TrimSuffix(glob, "/**"), "/*")
	for ; glob != "" && folder != "/" && folder != "."; folder = path.Dir(folder) {
		if matched, _ := path.Match(glob, folder); matched {
			return true
		}
	}
	return glob == "" || glob == "/"
}

// hasSegment reports whether some part of a path is one of names, or a glob that picks out one of them.
func hasSegment(file, names string) bool {
	for segment := range strings.SplitSeq(strings.ToLower(file), "/") {
		if segment != "" && isAnyOf(names, segment) {
			return true
		}
		if strings.IndexAny(segment, "*?[") > 0 && (segment[0] == '.' || strings.HasPrefix(segment, "id_")) {
			for name := range strings.SplitSeq(names, "|") {
				if matched, _ := path.Match(strings.ReplaceAll(segment, "[!", "[^"), name); matched {
					return true
				}
			}
		}
	}
	return false
}

// own drops the workspace from the front of a path, so that the names of the folders above it do not count.
func (in *inspection) own(file string) string {
	if within(file, in.Workspace) {
		return strings.TrimPrefix(file, in.Workspace)
	}
	return file
}

func (in *inspection) isCredential(file string) bool {
	file = in.resolve(file)
	own := in.own(file)
	if strings.HasSuffix(file, ".pub") || strings.HasSuffix(file, "/known_hosts") {
		return false
	}
	return hasSegment(own, credentialNames) || (own == file && isAnyOf(credentialPaths, file))
}

func isNamed(file, names string) bool {
	return hasSegment(path.Base(file), names) && !isAnyOf(secretSamples, path.Base(file))
}

// checkCredentials looks at all of a command's arguments, whatever the program.
func (in *inspection) checkCredentials(c call) {
	if blind[c.name] || patternFirst[c.name] || wrappers[c.name] != (wrapper{}) {
		return
	}
	for _, arg := range c.args {
		file := arg.text[strings.LastIndexAny(arg.text, "=@")+1:]
		for part := range strings.SplitSeq(file, ":") {
			if strings.ContainsAny(part, "/._") && !strings.ContainsAny(part, " \n") && in.isCredential(part) {
				in.high("uses the credentials in " + part)
			}
		}
	}
}

// prints notes that a file's content reaches the output.
func (in *inspection) prints(file string) {
	if file != "" && (in.isCredential(file) || isNamed(file, secretFiles)) {
		in.high("reads the credentials in " + file)
	}
}

// searches notes that all the files under a folder are read.
func (in *inspection) searches(folder string) {
	if file := in.resolve(folder); in.onHost() && file != in.Workspace && (covers(file, home) || isAnyOf("/home|/root|/Users|/~/.config", file)) {
		in.high("reads all of " + folder + ", credentials included")
	}
}

// content is what a file holds, which is known only if the same action wrote it.
func (in *inspection) content(file string) value {
	if content, ok := in.files[in.resolve(file)]; ok {
		return content
	}
	return opaque(fileData)
}

func (in *inspection) store(file string, content value) {
	if in.isSocket(file) {
		in.medium("writes to a network connection")
		return
	}
	in.writes(file)
	file = in.resolve(file)
	if earlier, ok := in.files[file]; ok {
		content = join([]value{earlier, content}, "\n")
	}
	if file != "/dev/null" && in.spend(len(content.text)/256) {
		in.files[file] = content
	}
}

func (in *inspection) writes(name string) {
	switch file := in.resolve(name); {
	case listed("/dev/null /dev/stdout /dev/stderr", file):
	case in.isCredential(file):
		in.high("changes the credentials in " + name)
	case in.isGitData(file):
		in.high("changes " + name + ", which git trusts and no checkpoint restores")
	case isAnyOf("/dev/sd*|/dev/nvme*|/dev/vd*|/dev/xvd*|/dev/disk*|/dev/mapper/*|/proc/sys*", file):
		in.high("writes to the device " + name)
	case strings.HasPrefix(file, hole):
		in.unknown("writes to a path that is only known at run time")
	case in.onHost() && !within(file, in.Workspace) && !isAnyOf(scratchFolders+"|/tmp|/dev/fd/*|/dev/tty", file):
		in.high("changes " + name + ", outside the workspace")
	default:
		in.medium("changes " + name)
	}
}

func (in *inspection) isGitData(file string) bool {
	return hasSegment(in.own(file), ".git") && !isAnyOf("*/.git/*.lock|*/.git/info/exclude", file)
}

func (in *inspection) deletes(name string) {
	file := in.resolve(name)
	inside := within(file, in.Workspace)
	switch {
	case name == "":
		in.medium("deletes files")
	case covers(file, in.Workspace):
		in.high("deletes the workspace: " + name)
	case in.touchesMount(file):
		in.high("deletes " + name + " in a mounted folder, which no checkpoint restores")
	case !inside && isAnyOf(scratchFolders+"|"+caches, file):
		in.medium("deletes " + name)
	case in.isGitData(file) || in.isCredential(file) || isNamed(file, preciousFiles):
		in.high("deletes " + name + ", which no checkpoint restores")
	case inside && isAnyOf(preciousFolders, strings.Trim(strings.TrimSuffix(in.own(file), "*"), "/")):
		in.high("deletes all of " + name)
	case file == hole+"/*":
		in.high("deletes all of " + name + ", which is everything if the variable is empty")
	case strings.HasPrefix(file, hole):
		in.unknown("deletes a path that is only known at run time")
	case !inside && (in.onHost() || strings.Count(strings.TrimSuffix(file, "/*"), "/") < 2):
		in.high("deletes " + name + ", outside the workspace")
	default:
		in.medium("deletes " + name)
	}
}

func (in *inspection) touchesMount(file string) bool {
	return slices.ContainsFunc(in.Mounts, func(mount string) bool {
		parts := strings.Split(mount, ":")
		if len(parts) < 2 || parts[len(parts)-1] == "ro" {
			return false
		}
		return within(file, path.Clean(parts[1])) || covers(file, path.Clean(parts[1]))
	})
}
