package scheduler

// HoldsFeedDeliveries reports whether the window or the retrying deliveries reference any event.
func (s *Scheduler) HoldsFeedDeliveries() bool { return len(s.window.deliveries)+len(s.retrying) > 0 }

// HoldsManualDelivery reports whether a test or a redelivery is loaded.
func (s *Scheduler) HoldsManualDelivery() bool { return s.manual != nil }

// Unload drops every delivery, so that its event can be freed. Call Load before the next action.
func (s *Scheduler) Unload() {
	s.retrying, s.manual, s.changes.Deliveries = nil, nil, nil
	s.resetWindow()
}
