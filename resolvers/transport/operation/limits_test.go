package operation

import (
	"strings"
	"testing"

	"github.com/99designs/gqlgen/graphql/introspection"

	"github.com/hookline/hookline/internal/apierror"
)

const (
	eventFields    = `__typename id type organizationId branchId apiVersion createdAt recordedAt object{type id} collection tags data cursor envelope`
	deliveryFields = `__typename id webhookId kind eventId eventType note sequence status requestBody nextAttemptAt createdAt
		attempts{__typename number url startedAt durationMs responseStatus responseExcerpt error errorMessage}`
	webhookFields = `id name url status statusReason eventTypes organization{id name} access{role dataProfile collections}
		backlog{count capped oldestAt blockedBy{` + deliveryFields + `}} stats(since:"2027-01-01T00:00:00Z",buckets:168){start succeeded failed p50Ms p95Ms}`
)

func buildNestedQuery(depth int) string {
	return `{__type(name:"a"){` + repeatTemplate(depth-2, `ofType{`) + `name` + repeatTemplate(depth, `}`)
}

func TestQueriesWithinLimitsAreAccepted(t *testing.T) {
	for name, query := range map[string]string{
		"a page of events":     `{events(first:1000){edges{cursor node{` + eventFields + ` deliveries{` + deliveryFields + `}}} pageInfo{endCursor}}}`,
		"a page of deliveries": `{deliveries(webhookId:1,first:200){nodes{` + deliveryFields + ` event{` + eventFields + `}}}}`,
		"troubledWebhooks":     `{troubledWebhooks{` + webhookFields + `}}`,
		"all webhooks":         `{webhooks{` + webhookFields + ` deliveries{nodes{` + deliveryFields + `}}}}`,
		"introspection":        introspection.Query,
		"15 levels":            buildNestedQuery(15),
		"10,000 tokens":        `{` + repeatTemplate(9998, `__typename `) + `}`,
		"reordered arguments":  `{events(first:1,filter:{tags:"a",types:"b"}){nodes{id}} events(filter:{types:"b",tags:"a"},first:1){nodes{type}}}`,
		"a large inline value": `mutation{publishEvent(input:{type:"a",data:{a:"` + strings.Repeat("x", 1<<20) + `"}}){id}}`,
	} {
		if _, err := prepareOperation(query, ""); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

type rejectionCase struct {
	code             apierror.Code
	query, variables string
}

func listRejectionCases() map[string]rejectionCase {
	const tooLarge, invalid = apierror.TooLarge, apierror.InvalidInput
	megabyte := strings.Repeat("x", 1<<20)
	return map[string]rejectionCase{
		"tokens":                    {tooLarge, `{` + repeatTemplate(9999, `__typename `) + `}`, ""},
		"length":                    {tooLarge, `{a}#` + strings.Repeat(megabyte, 15), ""},
		"depth":                     {tooLarge, buildNestedQuery(16), ""},
		"long alias":                {tooLarge, `{` + megabyte + `:__typename}`, ""},
		"deep variable type":        {tooLarge, `query($a:` + repeatTemplate(900, `[`) + `Int` + repeatTemplate(900, `]`) + `){a}`, ""},
		"exponential fragments":     {tooLarge, `{...F0}` + repeatTemplate(60, `fragment F<i> on Query{...F<next> ...F<next>}`) + `fragment F60 on Query{__typename}`, ""},
		"chained fragments":         {tooLarge, `{...F0}` + repeatTemplate(1200, `fragment F<i> on Query{...F<next>}`) + `fragment F1200 on Query{__typename}`, ""},
		"many operations":           {tooLarge, repeatTemplate(700, `query Q<i>{...F}`) + `fragment F on Query{` + repeatTemplate(5000, `__typename `) + `}`, ""},
		"repeated field, high cost": {tooLarge, `{events(first:1000000){nodes{` + repeatTemplate(9900, `id `) + `}}}`, ""},
		"nested pages":              {tooLarge, `{webhooks{deliveries(first:200){nodes{webhook{deliveries(first:200){nodes{id}}}}}}}`, ""},
		"default pages":             {tooLarge, `{events{nodes{deliveries{webhook{deliveries{nodes{attempts{url}webhook{backlog{count}}}}}}}}}`, ""},
		"pages by variable":         {tooLarge, `query($n:Int){` + repeatTemplate(200, `a<i>:events(last:$n){nodes{id type}}`) + `}`, `{"n":1000}`},
		"aliased scans":             {tooLarge, `{` + repeatTemplate(100, `a<i>:events(first:1,filter:{tags:["x"]}){nodes{id}}`) + `}`, ""},
		"aliased backlogs":          {tooLarge, `{webhook(id:1){` + repeatTemplate(100, `a<i>:backlog{count}`) + `}}`, ""},
		"aliased stats":             {tooLarge, `{webhook(id:1){` + repeatTemplate(100, `a<i>:stats(since:"",buckets:1){start}`) + `}}`, ""},
		"a page with no items":      {tooLarge, `{webhooks{` + repeatTemplate(60, `a<i>:deliveries(first:200){pageInfo{endCursor}}`) + `}}`, ""},
		"buckets by default":        {tooLarge, `query($n:Int=2000000000){webhooks{stats(since:"",buckets:$n){start}}}`, ""},
		"aliased introspection":     {tooLarge, `{__schema{types{fields{type{fields{` + repeatTemplate(2000, `a<i>:description `) + `}}}}}}`, ""},
		"repeated variable":         {tooLarge, `mutation($d:JSON){publishEvent(input:{type:"a",data:[` + repeatTemplate(2000, `$d `) + `]}){id}}`, `{"d":"` + megabyte + `"}`},
		"list items":                {tooLarge, publishMutation, `{"in":{"type":"a","tags":[` + strings.Repeat(`"",`, maxListItems) + `""]}}`},
		"nested introspection":      {invalid, `{__schema{types{fields{type{fields{type{fields{name}}}}}}}}`, ""},
		"conflicting fields":        {invalid, `{` + repeatTemplate(1000, `event(id:<i>){id}`) + `}`, ""},
		"conflict in fragments":     {invalid, `{viewer{a:name} ...on Query{viewer{a:operator}}}`, ""},
		"unknown fields":            {invalid, `{` + repeatTemplate(9000, `webhoks<i> `) + `}`, ""},
		"many variables":            {invalid, `query(` + repeatTemplate(1200, `$v<i>:Int `) + `){events(filter:{tags:[` + repeatTemplate(2400, `$v1199 `) + `]}){nodes{id}}}`, ""},
		"fragment cycle":            {invalid, `{...A} fragment A on Query{...B} fragment B on Query{...A}`, ""},
		"long enum":                 {invalid, `mutation{resumeWebhook(id:1,from:"` + megabyte + `"){id}}`, ""},
		"oversized Int":             {invalid, `{events(first:99999999999999999999){nodes{id}}}`, ""},
		"no operation":              {invalid, ` `, ""},
	}
}

func TestQueriesExceedingLimitsAreRejected(t *testing.T) {
	for name, testCase := range listRejectionCases() {
		if _, err := prepareOperation(testCase.query, testCase.variables); !apierror.Is(err, testCase.code) {
			t.Errorf("%s: got %.200v, expected code %s", name, err, testCase.code)
		}
	}
}

func BenchmarkRejection(b *testing.B) {
	loadSchema()
	for name, testCase := range listRejectionCases() {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				prepareOperation(testCase.query, testCase.variables)
			}
		})
	}
}
