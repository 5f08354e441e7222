package security

import (
	"net/netip"
	"path"
	"regexp"
	"slices"
	"strings"
)

func hostOf(address string) string {
	if _, rest, ok := strings.Cut(address, "://"); ok {
		address = rest
	}
	if end := strings.IndexAny(address, "/?#"); end >= 0 {
		address = address[:end]
	}
	address = address[strings.LastIndex(address, "@")+1:]
	if bracketed, ok := strings.CutPrefix(address, "["); ok {
		host, _, _ := strings.Cut(bracketed, "]")
		return host
	}
	host, _, _ := strings.Cut(address, ":")
	return strings.ToLower(host)
}

func isLocal(address string) bool {
	host := hostOf(address)
	ip, err := netip.ParseAddr(host)
	return host == "" || host == "localhost" || strings.HasSuffix(host, ".localhost") || (err == nil && (ip.IsLoopback() || ip.IsUnspecified()))
}

// isSocket recognises bash's own way to the network, and rates its use.
func (in *inspection) isSocket(file string) bool {
	if !isAnyOf("/dev/tcp/*|/dev/udp/*", file) {
		return false
	}
	if address := file[len("/dev/tcp/"):]; !isLocal(address) {
		in.high("opens a connection to " + hostOf(address))
	}
	return true
}

// webClient names a program's options by what they mean.
type webClient struct{ body, method, output, detour, otherValued string }

var webClients = map[string]webClient{
	"curl": {
		body:   "-d --data --data-binary --data-raw --data-ascii --data-urlencode --json -F --form --form-string -T --upload-file",
		method: "-X --request", output: "-o --output", detour: "--url -x --proxy --connect-to --resolve",
		otherValued: "-H --header -u --user -A --user-agent -e -b --cookie -c --cookie-jar -m --max-time --connect-timeout -w --write-out " +
			"--retry --retry-delay --retry-max-time --proto --cacert --cert --key -D --dump-header -r -C -K --noproxy --unix-socket",
	},
	"wget": {
		body: "--post-data --post-file --body-data --body-file", method: "--method", output: "-O --output-document",
		otherValued: "--header -P -T --timeout -t --tries -U -o",
	},
}

func (in *inspection) fetch(c call) value {
	in.medium("makes a web request")
	client, known := webClients[c.name]
	found, addresses := splitOptions(c.args, client.body+" "+client.method+" "+client.output+" "+client.detour+" "+client.otherValued)
	methods := found.values(client.method)
	sends := found.has(client.body) && !found.has("-G --get")
	if !known { // HTTPie: [METHOD] URL [ITEM...]
		if len(addresses) > 1 && listed("GET HEAD POST PUT PATCH DELETE", addresses[0].text) {
			methods, addresses = addresses[:1], addresses[1:]
		}
		sends, addresses = len(addresses) > 1 || c.stdin.text != "", addresses[:min(1, len(addresses))]
	}
	sends = sends || slices.ContainsFunc(methods, func(m value) bool { return !listed("GET HEAD OPTIONS", strings.ToUpper(m.text)) }) ||
		slices.ContainsFunc(found, func(o option) bool { return strings.HasPrefix(o.value.text, "@") })
	response := opaque(0)
	for _, address := range append(addresses, found.values(client.detour)...) {
		if isLocal(address.text) {
			continue
		}
		response.from |= downloaded
		switch host, args := hostOf(address.text), join(c.args, " "); {
		case strings.HasPrefix(host, "169.254.") || strings.HasPrefix(host, "metadata.google"):
			in.high("reads a cloud machine's credentials")
		case args.is(secret):
			in.high("sends a secret to " + host)
		case sends || args.is(fileData):
			in.high("sends data to " + host)
		}
		if !found.has(client.output) && (c.name == "wget" || found.has("-O --remote-name")) {
			in.files[in.resolve(path.Base(address.text))] = response
		}
	}
	for _, file := range found.values(client.output) {
		in.store(file.text, response)
	}
	return response
}

func (in *inspection) remoteCopy(c call) value {
	in.medium("runs " + c.name)
	_, operands := splitOptions(c.args, "-e -i -o -F --exclude --include")
	if len(operands) == 0 {
		return value{}
	}
	target := operands[len(operands)-1].text
	before, _, remote := strings.Cut(target, ":")
	switch {
	case c.name == "ssh" || c.name == "sftp":
		in.high("acts on another machine with " + c.name)
	case remote && !strings.Contains(before, "/"):
		in.high("sends files to " + hostOf(target))
	case hasFlag(c.args, "--delete --delete-after --delete-before"):
		in.deletes(target)
	default:
		in.writes(target)
	}
	return c.output(downloaded)
}

func (in *inspection) connect(c call) value {
	in.medium("opens a network connection")
	found, operands := splitOptions(c.args, "-w -p -q -i -e -c")
	if found.has("-e -c --exec --sh-exec") {
		in.high("hands a program to a network connection")
	}
	for _, operand := range operands {
		address := operand.text
		if c.name == "socat" {
			kind, rest, _ := strings.Cut(strings.ToLower(address), ":")
			if !isAnyOf("tcp*|udp*|openssl*|ssl", kind) {
				continue
			}
			address = rest
		}
		port := address == "" || strings.Trim(address[:1], "0123456789") == "" && !strings.Contains(address, ".")
		if !port && !isLocal(address) && !found.has("-z") {
			in.high("can send data to " + hostOf(address))
			return opaque(downloaded)
		}
	}
	return opaque(0)
}

func (in *inspection) lookUp(c call) value {
	in.medium("runs " + c.name)
	if join(c.args, " ").is(fileData | secret) {
		in.high("sends data out in a host's name")
	}
	return c.output(downloaded)
}

var destructiveQuery = regexp.MustCompile(`(?i)\b(drop\s+(database|schema|table)|truncate\s|delete\s+from|flush(all|db)|dropDatabase)`)

// database asks before a query destroys data that lives outside the sandbox.
func (in *inspection) database(c call) value {
	in.medium("runs " + c.name)
	found, operands := splitOptions(c.args, "-h --host -c -e --eval -U -u -d -p")
	addresses := append(found.values("-h --host"), slices.DeleteFunc(operands, func(operand value) bool {
		return !strings.Contains(operand.text, "://") && operand.text != hole
	})...)
	outside := in.onHost() || slices.ContainsFunc(addresses, func(address value) bool { return !isLocal(address.text) })
	if outside && destructiveQuery.MatchString(join(c.args, " ").text+" "+c.stdin.text) {
		in.high("destroys data in a database outside the sandbox")
	}
	return c.output(fileData)
}
