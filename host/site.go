package host

import (
	"context"
	"strconv"
	"time"

	"github.com/steadyhands/steadyhands/checkpoint"
	"github.com/steadyhands/steadyhands/sandbox"
)

// headStart lets the first request to the model leave before a warm-up competes with it for the processors and the disk.
const headStart = 15 * time.Millisecond

// Site is a conversation at work on this host.
type Site struct {
	Sandbox *sandbox.Sandbox
	// Workspace is the folder on the host.
	Workspace string
	// Image and Commit are what Settle chose.
	Image, Commit string

	host      *Host
	spec      sandbox.Spec
	snapshots *snapshots
	// The rest is guarded by host.mu. A parked site is spared if its sandbox has had its rest, or is about to be used.
	users          int
	used           time.Time
	parked, spared bool
}

// Arrival says how a conversation comes to a host.
type Arrival struct {
	// Fresh is set when the host is not yet its owner, so that a copy left from earlier is out of date.
	Fresh bool
	// Delegate is set when it joins a conversation that has settled already.
	Delegate bool
	// IsOpen reports whether another conversation is still going on.
	IsOpen   func(ctx context.Context, id string) (bool, error)
	Progress func(line string)
}

// Settle readies the workspace and the image, and enters the site. It starts no container.
func (h *Host) Settle(ctx context.Context, place Place, arrival Arrival) (site *Site, err error) {
	// The seat is taken first, so that a full host does none of the work below.
	if site, err = h.Enter(place); err != nil || arrival.Delegate {
		return site, err
	}
	commit, image := place.Commit, ""
	if place.Settings.Workspace != "" {
		err = h.claim(ctx, place, arrival.IsOpen)
	} else {
		commit, err = h.makeCopy(ctx, place, arrival)
	}
	if err == nil {
		image, err = h.sandboxes.Prepare(ctx, h.spec(place), arrival.Progress)
	}
	site.Done()
	h.forget(place.ID)
	if err != nil {
		return nil, err
	}
	place.Settings.Image = image
	site = h.seat(place)
	site.Image, site.Commit = image, commit
	return site, nil
}

// Enter returns the site of a conversation that has settled here, if there is room for it. The caller calls Done.
func (h *Host) Enter(place Place) (*Site, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if site, limit := h.sites[place.ID], h.config.Worker.MaxSandboxes; limit > 0 && (site == nil || site.parked) {
		atWork := 0
		for _, other := range h.sites {
			if !other.parked {
				atWork++
			}
		}
		if atWork >= limit {
			return nil, ErrFull
		}
	}
	return h.seatLocked(place), nil
}

func (h *Host) seat(place Place) *Site {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.seatLocked(place)
}

func (h *Host) seatLocked(place Place) *Site {
	site := h.sites[place.ID]
	if site == nil {
		spec := h.spec(place)
		site = &Site{Sandbox: h.sandboxes.Open(spec), Workspace: spec.Workspace, host: h, spec: spec, snapshots: &snapshots{
			enabled: place.Config.Run.Checkpoints, files: place.Files, workspace: spec.Workspace,
			writer: checkpoint.Writer{Host: h.id, Conversation: place.ID}, marker: h.markerFile(place.ID),
		}}
		h.sites[place.ID] = site
	}
	site.users, site.parked, site.spared = site.users+1, false, false
	return site
}

func (h *Host) forget(id string) {
	h.mu.Lock()
	site := h.sites[id]
	delete(h.sites, id)
	h.mu.Unlock()
	if site != nil {
		site.snapshots.close()
	}
}

// Done ends the use of a site that Settle or Enter returned.
func (s *Site) Done() {
	s.host.mu.Lock()
	defer s.host.mu.Unlock()
	s.users, s.used = s.users-1, time.Now()
}

// TakeOver returns once the former host can add no checkpoint, and none of its late ones is the latest.
func (s *Site) TakeOver(ctx context.Context, at Moment) error {
	s.snapshots.turn.Lock()
	defer s.snapshots.turn.Unlock()
	return s.snapshots.take(ctx, at.Latest)
}

// WarmUp starts the sandbox and takes a snapshot in the background, while the model thinks. What fails here
// fails again, and is reported, when a tool needs it.
func (s *Site) WarmUp(at Moment) {
	s.snapshots.inBackground(func(ctx context.Context) error {
		time.Sleep(headStart)
		return s.snapshots.catchUp(ctx, at)
	})
	if s.host.warmUps.TryAcquire(1) {
		s.snapshots.warming.Go(func() {
			defer s.host.warmUps.Release(1)
			time.Sleep(headStart)
			ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
			defer cancel()
			_ = s.Sandbox.Start(ctx)
		})
	}
}

// Wake snapshots, while the model thinks, what changed while a conversation was parked or its worker was down.
// It takes no seat, and does nothing for a conversation that is at work.
func (h *Host) Wake(place Place, at Moment) {
	h.mu.Lock()
	site := h.sites[place.ID]
	away := site == nil || site.parked
	if away {
		site = h.seatLocked(place)
		site.users, site.used = site.users-1, time.Now()
		site.parked, site.spared = true, true
	}
	h.mu.Unlock()
	if away {
		site.snapshots.inBackground(func(ctx context.Context) error { return site.snapshots.catchUp(ctx, at) })
	}
}

// BeforeDelegates is BeforeWrite for the delegates of a reply, whose work counts as one write.
func (s *Site) BeforeDelegates(ctx context.Context, reply int, at Moment) error {
	return s.snapshots.beforeWrite(ctx, "delegates of "+strconv.Itoa(reply), at)
}

// BeforeWrite returns once all that an action could overwrite is in a checkpoint.
func (s *Site) BeforeWrite(ctx context.Context, action int, at Moment) error {
	return s.snapshots.beforeWrite(ctx, "action "+strconv.Itoa(action), at)
}

// AfterWrite snapshots the workspace in the background, as it is just after an event.
func (s *Site) AfterWrite(mark int) {
	s.snapshots.inBackground(func(ctx context.Context) error { return s.snapshots.take(ctx, mark) })
}

// Restore ends the sandbox's processes, and takes the files back to just after an event. How they were until now
// stays in a checkpoint. The caller's next event marks the restored files.
func (s *Site) Restore(ctx context.Context, to int, at Moment) error {
	s.snapshots.warming.Wait()
	if err := s.host.sandboxes.Stop(ctx, s.spec); err != nil {
		return err
	}
	return s.snapshots.restore(ctx, to, at)
}
