package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"slices"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"bergwarden/internal/config"
	"bergwarden/policy"
	"bergwarden/proxy"
)

var reloads, _ = otel.Meter("bergwarden").Int64Counter("bergwarden.reloads",
	metric.WithDescription("Reloads of the config and policy, by whether they took effect."))

// Validate loads a config and its policy just as Start does, but binds and contacts nothing.
func Validate(ctx context.Context, path string) (*proxy.State, error) {
	cfg, err := config.Load(path)
	if err != nil {
		return nil, err
	}
	if _, err := loadCertificate(cfg); err != nil {
		return nil, err
	}
	rules, err := policy.LoadOffline(ctx, cfg)
	if err != nil {
		return nil, err
	}
	return proxy.Prepare(cfg, rules, nil)
}

// Reload reads the config and policy again, and reopens the audit log. A bad edit keeps the last good version.
func (s *Server) Reload(ctx context.Context) error {
	s.reloading.Lock()
	defer s.reloading.Unlock()
	reopened := s.Gateway.Audit().Reopen()
	if err := s.files.force(watched(s.Gateway.State().Config)); err != nil {
		slog.Info(err.Error())
		return errors.Join(reopened, err)
	}
	return errors.Join(reopened, s.reload(ctx))
}

func (s *Server) reload(ctx context.Context) error {
	current := s.Gateway.State().Config
	cfg, err := config.Load(s.options.ConfigPath)
	if err == nil {
		err = s.install(ctx, cfg)
	}
	if errors.Is(err, errBeingWritten) {
		slog.Info(err.Error())
		return err
	}
	if unread, ok := errors.AsType[*fs.PathError](err); ok {
		// A secret's file may arrive after the edit that names it.
		s.files.include(unread.Path)
	}
	reloads.Add(ctx, 1, metric.WithAttributes(attribute.Bool("ok", err == nil)))
	if err == nil {
		slog.Info("reloaded", "policy_revision", s.Gateway.State().Policy.Revision())
		return nil
	}
	slog.Error("the edit was not applied; the last good version stays", "error", err)
	// A broken config must not hold up a revocation in the policy, which may be sound by itself.
	if s.activate(ctx, current, s.files.steady) == nil {
		slog.Info("reloaded the policy under the last good config", "policy_revision", s.Gateway.State().Policy.Revision())
	}
	return err
}

// install activates a config that was just read, if its files and the policy's held still meanwhile.
func (s *Server) install(ctx context.Context, cfg *config.Config) error {
	paths := watched(cfg)
	s.files.include(paths...)
	if err := s.activate(ctx, cfg, s.files.steady); err != nil {
		return err
	}
	s.files.adopt(paths)
	return nil
}

// activate makes a config current, unless lastCheck objects once all is read.
func (s *Server) activate(ctx context.Context, cfg *config.Config, lastCheck func() error) error {
	defer spareThread()()
	if cfg.PublicURL == "" {
		cfg.PublicURL = s.engines.url
	}
	certificate, err := loadCertificate(cfg)
	if err != nil {
		return err
	}
	rules, err := s.policies.Load(ctx, cfg)
	// What is wrong with half a file is of no interest.
	if err = cmp.Or(lastCheck(), err); err != nil {
		return err
	}
	state, err := proxy.Prepare(cfg, rules, s.Gateway.State())
	if err != nil {
		return err
	}
	if err := s.Gateway.Install(state); err != nil {
		return err
	}
	s.policies.Adopt(cfg, rules)
	s.certificate.Store(cmp.Or(certificate, s.certificate.Load()))
	for _, warning := range state.Policy.Warnings() {
		slog.Warn(warning)
	}
	if fixedAtStart(cfg) != fixedAtStart(s.started) {
		slog.Warn("the listeners, whether they use TLS, the audit section and the memory limit change only at a restart")
	}
	return nil
}

func fixedAtStart(cfg *config.Config) string {
	return fmt.Sprintln(cfg.Listen, cfg.AdminListen, cfg.TrinoListen, cfg.TLS != nil, cfg.Audit, cfg.Limits.MemoryInFlightMiB)
}

func loadCertificate(cfg *config.Config) (*tls.Certificate, error) {
	if cfg.TLS == nil {
		return nil, nil
	}
	certificate, err := tls.LoadX509KeyPair(cfg.TLS.CertFile, cfg.TLS.KeyFile)
	if err != nil {
		return nil, fmt.Errorf("%s: read tls.cert_file and tls.key_file: %w", cfg.Files[0], err)
	}
	return &certificate, nil
}

func watched(cfg *config.Config) []string {
	return slices.Concat(cfg.Files, policy.Files(cfg))
}

// watch reloads when files or a bundle have changed, until the function that it returns is called.
func (s *Server) watch(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		ticker := time.NewTicker(pollInterval)
		defer ticker.Stop()
		for {
			select {
			case <-ctx.Done():
				return
			case <-ticker.C:
				s.reloadIfChanged(ctx)
			case <-s.policies.Changed():
				s.takeBundle(ctx)
			}
		}
	}()
	return func() {
		cancel()
		<-done
	}
}

func (s *Server) reloadIfChanged(ctx context.Context) {
	s.reloading.Lock()
	defer s.reloading.Unlock()
	if s.files.changed(watched(s.Gateway.State().Config)) {
		_ = s.reload(ctx) // It has logged the cause.
	}
}

// takeBundle keeps the config as it is: an edit to that may be under way.
func (s *Server) takeBundle(ctx context.Context) {
	s.reloading.Lock()
	defer s.reloading.Unlock()
	cfg := s.Gateway.State().Config
	// A shadow's bundle waits while the live folder is edited, which is read again here. A live bundle waits for nothing.
	lastCheck := s.files.steady
	if cfg.Policy.Bundle != nil {
		lastCheck = func() error { return nil }
	}
	err := s.activate(ctx, cfg, lastCheck)
	reloads.Add(ctx, 1, metric.WithAttributes(attribute.Bool("ok", err == nil)))
	if err != nil {
		slog.Error("the new bundle was not applied; the last good version stays", "error", err)
		return
	}
	slog.Info("a new bundle has come", "policy_revision", s.Gateway.State().Policy.Revision())
}
