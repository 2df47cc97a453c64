package substitution

import (
	"net/url"
	"path"
	"regexp"
	"strings"
	"testing"
	"time"
)

func values(topic, other string) *Values {
	return &Values{
		Topic: topic, MessageID: other, CorrelationID: "c", Now: time.Date(2026, 3, 4, 5, 6, 7, 0, time.UTC),
		Property: func(name string) string { return map[string]string{"a}b": other}[name] },
	}
}

func TestTarget(t *testing.T) {
	for template, want := range map[string]string{
		"/${topic()}": `/a/b%20c/d`,
		"/${ topic(2) }/${topic(-1)}/${topic(4)}":             `/b%20c/d/`,
		"/${msgId()}?t=${topic()}&c=${correlationId()}":       `/x%2Fy\?t=a%2Fb\+c%2Fd&c=c`,
		`/${userProperty("a}b")}${userProperty("absent")}`:    `/x%2Fy`,
		`/${utcDate("/")}/${utcTime()}/${utcYear()}/${now()}`: `/2026/03/04/05:06:07/2026/1772600767000`,
		`/${"$"}{x}/${hex(topic(1))}/${base64("a")}`:          `/\$\{x\}/61/YQ==`,
		"/f/${topic(7)}.${topic(8)}.${topic(9)}/z?..":         `/f/%252E%252E/z\?\.\.`,
		"/${uuid()}/${BASE32(randomBytes(5))}":                `/[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}/[A-Z2-7]{8}`,
	} {
		parsed, err := Parse(template)
		if err != nil {
			t.Fatal(err)
		}
		if got := parsed.Target(values("a/b c/d", "x/y")); !regexp.MustCompile("^" + want + "$").MatchString(got) {
			t.Errorf("%s gave %s", template, got)
		}
	}
}

func TestBadExpressions(t *testing.T) {
	for template, want := range map[string]string{
		"${": "must be a call", "${topic()": "not closed", "${topic}": `followed by "("`, "${topik()}": "no function topik", "${topic(0)}": "other than 0",
		`${topic("a")}`: "takes a number", "${topic(1, 2)}": "at most one", "${msgId(1)}": "no argument", "${randomBytes(4)}": "must be encoded",
		"${utcDate(topic())}": "separator", `${"\q"}`: "not a valid string", "${" + strings.Repeat("hex(", 20): "nested",
	} {
		if _, err := Parse(template); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v", template, err)
		}
	}
}

func FuzzWhatAPublisherWroteStaysText(f *testing.F) {
	for _, seed := range []string{"..", "../../../../.", ".", `..\..\x`, "..;/x", "%2e%2e/x", "a?admin=1#", "&admin=1", "\r\nX: y", "/"} {
		f.Add(seed, seed)
	}
	template, _ := Parse("/in/${topic()}/${msgId()}${topic(1)}/end?a=${topic()}&b=${msgId()}")
	f.Fuzz(func(t *testing.T, topic, id string) {
		u, err := url.ParseRequestURI(template.Target(values(topic, id)))
		if err != nil {
			t.Fatal(err)
		}
		decoded := strings.ReplaceAll(u.Path, `\`, "/")
		resolved := path.Clean(decoded) != regexp.MustCompile("/+").ReplaceAllString(decoded, "/")
		if query := u.Query(); resolved || len(query) != 2 || query.Get("a") != topic || query.Get("b") != id {
			t.Fatalf("%q and %q gave %s", topic, id, u)
		}
	})
}
