package policy

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/rego"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergwarden/internal/catalog"
	"bergwarden/policies"
)

func TestTwoLinesAllowEverything(t *testing.T) {
	p := loadAlone(t, "visible := true\nallow := true")
	in := ask("eve", catalog.TableLoad, "table sales.a.b")
	require.Empty(t, p.Warnings())
	require.True(t, visible(t, p, in))
	require.Equal(t, Decision{Allowed: true}, decide(t, p, in))
	shown, err := p.Filter(t.Context(), in, []catalog.Object{in.Resource.Object})
	require.NoError(t, err)
	require.Equal(t, []bool{true}, shown)
}

func TestOnlyAPlainYesAllows(t *testing.T) {
	in := ask("eve", catalog.TableLoad, "table sales.a.b")
	for rules, reason := range map[string]string{
		"other := 1":                                 "no rule allows user:eve table.load on table sales.a.b",
		"allow := false":                             "no rule allows user:eve table.load on table sales.a.b",
		"allow := true\ndeny if true":                "a rule of the policy denies this",
		"allow := true\ndeny := \"no\"":              "no",
		"allow := true\ndeny[\"no\"] if true":        "no",
		"allow := true\ndeny contains {\"code\": 1}": `{"code": 1}`,
	} {
		p := loadAlone(t, rules)
		require.Equal(t, Decision{Reasons: []string{reason}}, decide(t, p, in), rules)
		require.False(t, visible(t, p, in))
	}
	for rules, cause := range map[string]string{
		`allow := "true"`: "allow must be true or false",
		"allow := true\nallow := false if input.action":                                         "eval_conflict_error",
		"allow := true\ndeny contains 1 if net.cidr_contains(\"10.0.0.0/8\", input.request.ip)": "net.cidr_contains",
		"allow := true\nrestrictions.mask.a := \"hash\"":                                        "restrictions must read",
		"allow := true\nrestrictions.masks.a := \"blur\"":                                       `unknown mask "blur"`,
		"allow := true\nrestrictions.row_filter.a := [[1]]":                                     "not a string, number or boolean",
	} {
		decision, err := loadAlone(t, rules).Decide(t.Context(), in)
		require.ErrorContains(t, err, cause)
		require.False(t, decision.Allowed)
	}
}

func TestASlowPolicyIsCutOffAndRefuses(t *testing.T) {
	p := loadAlone(t, "n := numbers.range(1, 3000)\nslow if { some a in n; some b in n; some c in n; a + b + c < 0 }\nallow if not slow\nvisible if not slow")
	p.engine.timeout = 5 * time.Millisecond
	in := ask("eve", catalog.TableLoad, "table sales.a.b")
	decision, err := p.Decide(t.Context(), in)
	require.ErrorContains(t, err, "the policy took more than 5ms")
	require.False(t, decision.Allowed)
	_, err = p.Filter(t.Context(), in, []catalog.Object{in.Resource.Object})
	require.ErrorContains(t, err, "the policy took more than")
	require.Zero(t, p.cache.decisions.Len())
}

func fullInput() *catalog.Input {
	other := named("table hr.x.y")
	return &catalog.Input{
		Action: catalog.TableCommit,
		Principal: &catalog.Principal{
			Name: "user:ana", Groups: []string{"bi"}, Claims: map[string]jsontext.Value{"id": jsontext.Value("9007199254740993")},
			SessionRole: new("analyst"), Via: new("client:trino"),
		},
		Resource: catalog.Resource{
			Object: named("table sales.a.b"), Aliases: []catalog.Object{named("table glue.a.b")},
			Facts: &catalog.Facts{UUID: "u", Location: "s3://b/t", Properties: map[string]string{"k": "v"}, Columns: []string{"id"}},
		},
		Change: &catalog.Change{
			Kinds: []catalog.ChangeKind{catalog.ChangeAppend}, Refs: []string{"main"}, SetProperties: map[string]string{"a": "b"},
			RemovedProperties: []string{"c"}, AddedColumns: []string{"d"}, DroppedColumns: []string{"e"}, RenamedColumns: map[string]string{"f": "g"},
			RetypedColumns: []string{"h"}, Locations: []string{"s3://b/u"}, Destination: &other,
		},
		Request: catalog.Origin{Warehouse: "lake", Engine: "spark", IP: "192.0.2.7", Time: noon},
	}
}

func TestRegoSeesTheInputsJSONWhichFitsTheSchema(t *testing.T) {
	p := loadAlone(t, "allow := true")
	for _, in := range []*catalog.Input{fullInput(), ask("eve", catalog.LinkUse, "link sales"), ask("eve", catalog.TableDrop, "table hr.a.b", having(), kinds())} {
		asker, err := p.cache.asker(in.Principal)
		require.NoError(t, err)
		want, err := toRego(in)
		require.NoError(t, err)
		got := p.question(askDecision, in, asker).input()
		require.Equal(t, want.String(), got.String())

		query := fmt.Sprintf("json.match_schema(input, %s)", ast.StringTerm(string(policies.InputSchema)))
		result, err := rego.New(rego.Query(query), rego.ParsedInput(got.Value), rego.StrictBuiltinErrors(true)).Eval(t.Context())
		require.NoError(t, err)
		require.Equal(t, []any{true, []any{}}, result[0].Expressions[0].Value)
	}
}

// leaves lists every part of a value that Rego can read.
func leaves(value reflect.Value) []reflect.Value {
	var found []reflect.Value
	switch {
	case value.Kind() == reflect.Pointer:
		return leaves(value.Elem())
	case value.Kind() == reflect.Slice:
		return leaves(value.Index(0))
	case value.Kind() != reflect.Struct || value.Type() == reflect.TypeFor[time.Time]():
		return []reflect.Value{value}
	}
	for field, member := range value.Fields() {
		if field.IsExported() && field.Tag.Get("json") != "-" {
			found = append(found, leaves(member)...)
		}
	}
	return found
}

func TestEveryPartOfTheInputIsInTheCacheKey(t *testing.T) {
	keys, p, whole := map[key]bool{}, loadAlone(t, "allow := true"), fullInput()
	count := len(leaves(reflect.ValueOf(fullInput())))
	for i := range count + 1 {
		in := fullInput()
		if i < count {
			switch leaf := leaves(reflect.ValueOf(in))[i]; leaf.Kind() {
			case reflect.String:
				leaf.SetString(leaf.String() + "x")
			case reflect.Bool:
				leaf.SetBool(true)
			default:
				leaf.SetZero()
			}
		}
		for _, rule := range []asking{askVisible, askDecision} {
			keys[keyAfter(t, p, nil, rule, in)] = true
		}
		// Only a question without a change takes over the last one's key, and only with the very same principal and facts.
		unchanging, before := *in, *whole
		unchanging.Change, before.Change = nil, nil
		if reflect.DeepEqual(in.Principal, whole.Principal) {
			before.Principal = in.Principal
		}
		if in.Resource.Digest() == whole.Resource.Digest() {
			before.Resource.Facts = in.Resource.Facts
		}
		require.Equal(t, keyAfter(t, p, nil, askDecision, &unchanging), keyAfter(t, p, &before, askDecision, &unchanging))
		require.Equal(t, keyAfter(t, p, nil, askDecision, in), keyAfter(t, p, &unchanging, askDecision, in))
		require.Equal(t, keyAfter(t, p, nil, askDecision, &unchanging), keyAfter(t, p, in, askDecision, &unchanging))
	}
	require.Len(t, keys, 2*(count+1))
}

// keyAfter is a question's key in an inquiry that asked another before, unless that is nil.
func keyAfter(t *testing.T, p *Policy, before *catalog.Input, rule asking, in *catalog.Input) key {
	inquiry := p.Inquire()
	if before != nil {
		_, err := inquiry.keyOf(rule, before)
		require.NoError(t, err)
	}
	found, err := inquiry.keyOf(rule, in)
	require.NoError(t, err)
	return found
}

func TestFilterAgreesWithVisible(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(words string) string { list := strings.Fields(words); return list[random.IntN(len(list))] }
	var entries []catalog.Object
	for range 150 {
		namespace := pick("sales hr glue") + "." + pick("gold silver eu eu.de people web work")
		entries = append(entries, named(pick("table view")+" "+namespace+"."+pick("orders_1 audit clicks old pub")), named("namespace "+namespace))
	}
	for team, readsNames := range map[string]bool{
		`deny contains "no" if input.resource.name == "pub"`:                            false,
		`visible if { "maker" in roles; input.resource.kind == "view" }`:                false,
		`visible if input.resource.name == "pub"`:                                       true,
		"visible if shows(input)\nshows(x) if x.resource.namespace[0] == \"eu\"":        true,
		`visible if endswith(data.access.resource.name, "pub")`:                         true,
		"visible if n == \"pub\"\nn := 1 if { false } else := input.resource.name":      true,
		"import input.resource\nvisible if { some x in [resource.name]; x == \"pub\" }": true,
		`visible if input.resource.namespace[0] == "eu"`:                                false,
		"visible if count(deny) == 0":                                                   true,
		"visible if data.shipped.grants.missing != set()":                               true,
	} {
		p := load(t, files{"access.yaml": shop, "team.rego": "package bergwarden\n" + team})
		require.Equal(t, readsNames, p.engine.teamReads[askVisible]&partName != 0, team)
		in := ask("ana", catalog.TableList, "link sales")
		shown, err := p.Filter(t.Context(), in, entries)
		require.NoError(t, err)
		require.Contains(t, shown, true)
		for i, entry := range entries {
			in.Resource.Object = entry
			require.Equal(t, visible(t, p.Aside(), in), shown[i], "%s under %s", entry, team)
		}
	}
}

func TestConcurrentDecisionsShareNothingThatChanges(t *testing.T) {
	p := load(t, files{"access.yaml": guarded})
	dora := ask("dora", catalog.TableLoad, customers).Principal
	var group sync.WaitGroup
	for worker := range 8 {
		group.Go(func() {
			for i := range 20 {
				in := ask("dora", catalog.TableLoad, customers, customerColumns)
				in.Principal, in.Request.IP = dora, fmt.Sprint(worker%4, i)
				decision, err := p.Decide(t.Context(), in)
				if assert.NoError(t, err) {
					assert.Len(t, decision.Restrictions.RowFilter["country"], 4)
				}
			}
		})
	}
	group.Wait()
}
