package service

import (
	"context"
	"time"

	"github.com/hookline/hookline/internal/apierror"
	"github.com/hookline/hookline/internal/webhook"
)

const (
	defaultStatsBuckets = 24
	maxStatsBuckets     = 1000
	// maxMinuteStatsRange is the longest range that is read at one-minute resolution. Longer ones use one hour.
	maxMinuteStatsRange = 49 * time.Hour
	// statsBucketBytes is the estimated memory of one bucket of a result.
	statsBucketBytes = 256
)

// LoadStats returns each webhook's request statistics from since until now, in
// buckets of equal width. A stored period counts in the bucket in which it starts.
func (s *Webhooks) LoadStats(ctx context.Context, webhooks []*webhook.Webhook, since time.Time, buckets *int) (map[*webhook.Webhook][]*webhook.StatsBucket, error) {
	bucketCount, err := validateIntRange("buckets", buckets, defaultStatsBuckets, 1, maxStatsBuckets)
	if err != nil {
		return nil, err
	}
	now := s.db.Now()
	if err := validateNotFuture("since", since, now); err != nil {
		return nil, err
	} else if since.Unix() < 0 {
		return nil, apierror.Invalid("since", "since must not be before 1970.")
	}
	duration, resolution := max(now.Sub(since), 0), webhook.StatsResolutions[0]
	if duration > maxMinuteStatsRange {
		resolution = webhook.StatsResolutions[1]
	}
	width := duration/time.Duration(bucketCount) + 1

	ids := collectKeys(webhooks, getWebhookID)
	if err := s.chargeBytes(ctx, len(ids)*bucketCount*statsBucketBytes); err != nil {
		return nil, err
	}
	stats := make(map[webhook.ID][]*webhook.StatsBucket, len(ids))
	for _, id := range ids {
		for i := range bucketCount {
			stats[id] = append(stats[id], &webhook.StatsBucket{Start: since.Add(time.Duration(i) * width)})
		}
	}
	err = s.db.ForEachStatsBucket(ctx, ids, resolution, since, func(id webhook.ID, period *webhook.StatsBucket) {
		index := min(max(int(period.Start.Sub(since)/width), 0), bucketCount-1)
		stats[id][index].Merge(period)
	})
	return joinByKey(webhooks, getWebhookID, stats), err
}
