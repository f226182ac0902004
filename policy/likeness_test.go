package policy

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/require"

	"bergwarden/internal/catalog"
)

// variedQuestion draws from few values, so that many questions differ in one part alone.
func variedQuestion(random *rand.Rand, who, objects string) *catalog.Input {
	pick := func(words string) string { list := strings.Fields(words); return list[random.IntN(len(list))] }
	action := catalog.Action(pick("table.load table.load data.read data.write data.delete table.exists table.drop"))
	in := ask(pick(who), action, "table "+pick(objects))
	if random.IntN(8) > 0 {
		having(strings.Split(pick("email,address.city,country,pay id,Email ssn,sensitivity=high ssn,tier=1"), ",")...)(in)
		in.Resource.FileCommits = random.IntN(6) == 0
	}
	if random.IntN(6) == 0 {
		alsoNamed("table " + pick(objects))(in)
	}
	if claim := pick(`- {"countries":["DE"]} {"countries":"FR"}`); claim != "-" {
		in.Principal.Claims = map[string]jsontext.Value{"org": jsontext.Value(claim)}
	}
	in.Request.IP, in.Request.Time = pick("10.0.0.1 10.0.0.2"), noon.Add(time.Duration(random.IntN(2))*48*time.Hour)
	return in
}

func TestALikenessNeverChangesAnAnswer(t *testing.T) {
	const (
		guardedWho, guardedObjects = "root own own/all priv dora dora/all reg clerk", "sales.gold.a sales.silver.customers sales.silver.b hr.secret.salaries glue.x.y"
		shopWho, shopObjects       = "ana ana/maker temp max root eve", "sales.gold.a sales.gold.b sales.silver.audit sales.eu.de.a hr.people.a sales.bronze.raw"
	)
	for _, trial := range []struct {
		access, who, objects, team string
		questions                  int
	}{
		{guarded, guardedWho, guardedObjects, "", 3000},
		{shop, shopWho, shopObjects, "", 600},
		{shop, shopWho, shopObjects, `deny contains "no" if input.request.ip == "10.0.0.2"`, 200},
		{shop, shopWho, shopObjects, `deny contains "no" if "maker" in roles`, 200},
		{shop, shopWho, shopObjects, "deny contains \"no\" if odd\nodd if input.resource.properties.tier", 200},
		{shop, shopWho, shopObjects, `restrictions.masks.a := "hash" if input.principal.claims.org`, 200},
		{shop, shopWho, shopObjects, `deny contains "no" if { some part in input; part.name == "b" }`, 200},
		{shop, shopWho, shopObjects, `deny contains "no" if input.resource.aliases != []`, 200},
		{shop, shopWho, shopObjects, `deny contains "no" if input.resource.namespace == ["gold"]`, 200},
		{shop, shopWho, shopObjects, `deny contains "no" if { not input.change.refs; input.resource.name == "b" }`, 200},
		{shop, shopWho, shopObjects, "deny contains \"no\" if odd\nodd if { input.change.refs == [] } else if input.resource.name == \"b\"", 200},
		{shop, shopWho, shopObjects, "deny contains \"no\" if odd with input.change as {\"refs\": []}\nodd if { input.change.refs == []; input.resource.name == \"b\" }", 200},
		{shop, shopWho, shopObjects, `visible if input.resource.name == "b"`, 200},
		{shop, shopWho, shopObjects, `visible if { input.request.ip == "10.0.0.2"; input.resource.namespace == ["gold"] }`, 200},
		{shop, shopWho, shopObjects, `allow if contains(data.shipped.grants.missing[_], "eve")`, 200},
	} {
		p, random := load(t, files{"access.yaml": trial.access, "team.rego": "package bergwarden\n" + trial.team}), rand.New(rand.NewPCG(3, 4))
		for round := range trial.questions {
			in := variedQuestion(random, trial.who, trial.objects)
			asker, err := p.cache.asker(in.Principal)
			require.NoError(t, err)
			want, err := p.evaluate(t.Context(), p.question(askDecision, in, asker))
			require.NoError(t, err)
			permitted, err := new(p.Inquire()).Permits(t.Context(), in)
			require.NoError(t, err)
			permitted.Reasons = want.Reasons
			require.Equal(t, want, permitted, trial.team)
			require.Equal(t, want, decide(t, p, in), trial.team)

			byName := nameOnly(in, in.Resource.Object)
			want, err = p.evaluate(t.Context(), p.question(askVisible, &byName, asker))
			require.NoError(t, err)
			// Whichever is asked first fills the cache for the other.
			if round%2 == 0 {
				listed, err := p.Filter(t.Context(), in, []catalog.Object{in.Resource.Object})
				require.NoError(t, err)
				require.Equal(t, []bool{want.Allowed}, listed, trial.team)
			}
			require.Equal(t, want.Allowed, visible(t, p, in), trial.team)
		}
	}
}

func TestAnotherMemberAndAnotherTableAreAlike(t *testing.T) {
	p := load(t, files{"access.yaml": shop, "team.rego": "package bergwarden\ndeny contains \"no\" if { \"main\" in input.change.refs; input.resource.name == \"a\" }"})
	likeness := func(in *catalog.Input) key {
		key, exists := p.likeness(p.question(askDecision, in, nil))
		require.True(t, exists)
		return key
	}
	first := likeness(ask("ana", catalog.TableLoad, "table sales.gold.a", having("id")))
	require.Equal(t, first, likeness(ask("temp", catalog.TableLoad, "table sales.gold.b", having("name"))))
	require.NotEqual(t, first, likeness(ask("eve", catalog.TableLoad, "table sales.gold.a", having("id"))))
}
