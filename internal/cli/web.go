package cli

import (
	"cmp"
	"context"
	"net"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/internal/web"
)

func webCommand(s *session) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "web",
		Short: "Watch and steer all conversations in a browser",
		Long: `Serve the web page, and print the link that logs a browser in. Whoever has that link can run
commands as you. Conversations started there use this shell's keys, and go on after Ctrl-C.`,
		Example: `  steady web
  steady web --listen 127.0.0.1:8080`,
		Args: takes(),
	}
	var options web.Options
	cmd.Flags().StringVar(&options.Listen, "listen", "", "serve at this `HOST:PORT` (default: a loopback port that stays the same)")
	cmd.Flags().StringVar(&options.TemporalUI, "temporal-ui", "", "link to Temporal's UI at this `URL` (default: the embedded one)")
	s.jsonFlag(cmd)
	cmd.RunE = s.does(func(ctx context.Context, _ []string) error { return s.serveWeb(ctx, options) })
	return cmd
}

func (s *session) serveWeb(ctx context.Context, options web.Options) (err error) {
	host, _, err := net.SplitHostPort(options.Listen)
	switch ui := options.TemporalUI; {
	case options.Listen != "" && err != nil:
		return usagef("--listen is %q; give HOST:PORT, such as 127.0.0.1:8080", options.Listen)
	case ui != "" && !strings.HasPrefix(ui, "http://") && !strings.HasPrefix(ui, "https://"):
		return usagef("--temporal-ui is %q; give a URL such as http://localhost:8233", ui)
	case options.Listen != "" && host != "localhost" && !net.ParseIP(host).IsLoopback():
		s.notef("Other machines can reach this address, and the token travels unencrypted. An SSH tunnel is safer.")
	}
	if options.Workspace, err = os.Getwd(); err != nil {
		return err
	}
	if err := s.connect(ctx); err != nil {
		return err
	}
	options.Client, options.Config, options.Prepare = s.client, s.cfg, s.prepareFromPage
	options.TemporalUI = cmp.Or(options.TemporalUI, s.describeServer(s.server).Login)
	options.Ready = func(url string) { _ = s.print(servedPage{URL: url}) }
	if !s.embedded {
		options.Namespace = s.outside.Namespace
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return s.keepServer(ctx, "") })
	group.Go(func() error { return web.Serve(ctx, options) })
	return group.Wait()
}

// prepareFromPage reads paths as this shell would, and refuses what the embedded worker would.
func (s *session) prepareFromPage(settings event.Settings) (event.Settings, error) {
	for _, path := range []*string{&settings.Workspace, &settings.Repo} {
		if rest, ok := strings.CutPrefix(*path, "~/"); ok {
			*path = s.env["HOME"] + "/" + rest
		}
	}
	if err := makeAbsolute(&settings); err != nil || !s.embedded {
		return settings, err
	}
	return settings, s.checkStartable(settings, true)
}

type servedPage struct {
	URL string `json:"url"`
}

func (p servedPage) text(s *session) {
	s.out.Println(p.URL)
	s.notef("Open this link in a browser, and keep it to yourself. Ctrl-C ends the page; conversations go on.")
}
