package substitution

import (
	"crypto/rand"
	"encoding/base32"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/topic"
)

// A kind is the type of an expression. A number is held as its digits.
type kind uint8

const (
	textKind kind = iota
	numberKind
	bytesKind
)

// A function checks its argument, which is nil if there is none, and returns the call.
type function func(argument *expression) (*expression, error)

var functions = func() map[string]function {
	all := map[string]function{
		"topic":         topicLevel,
		"msgId":         plain(func(v *Values) string { return v.MessageID }),
		"correlationId": plain(func(v *Values) string { return v.CorrelationID }),
		"userProperty":  userProperty,
		"uuid":          plain(uuid),
		"now":           plain(func(v *Values) string { return strconv.FormatInt(v.Now.UnixMilli(), 10) }),
		"randomBytes":   randomBytes,
		"base64":        encoder(base64.StdEncoding.EncodeToString),
		"base32":        encoder(func(data []byte) string { return strings.ToLower(base32.StdEncoding.EncodeToString(data)) }),
		"BASE32":        encoder(base32.StdEncoding.EncodeToString),
		"hex":           encoder(hex.EncodeToString),
	}
	for prefix, zone := range map[string]*time.Location{"utc": time.UTC, "local": time.Local} {
		all[prefix+"Date"], all[prefix+"Time"] = clock(zone, "-", "2006", "01", "02"), clock(zone, ":", "15", "04", "05")
		for unit, layout := range map[string]string{"Year": "2006", "Month": "01", "Day": "02", "Hour": "15", "Minute": "04", "Second": "05"} {
			all[prefix+unit] = plain(func(v *Values) string { return v.Now.In(zone).Format(layout) })
		}
	}
	return all
}()

func plain(evaluate func(*Values) string) function {
	return func(argument *expression) (*expression, error) {
		if argument != nil {
			return nil, errors.New("takes no argument")
		}
		return &expression{evaluate: evaluate}, nil
	}
}

// number returns an argument that is a number within a range, other than 0.
func number(argument *expression, least, most int) (int, error) {
	if argument != nil && argument.yields == numberKind {
		if n, err := strconv.Atoi(argument.literal); err == nil && n != 0 && n >= least && n <= most {
			return n, nil
		}
	}
	return 0, fmt.Errorf("takes a number from %d to %d, other than 0", least, most)
}

func topicLevel(argument *expression) (*expression, error) {
	if argument == nil {
		return &expression{levels: true, evaluate: func(v *Values) string { return v.Topic }}, nil
	}
	n, err := number(argument, -topic.MaxLevels, topic.MaxLevels)
	return &expression{evaluate: func(v *Values) string {
		levels, i := strings.Split(v.Topic, "/"), n-1
		if n < 0 {
			i = len(levels) + n
		}
		if i < 0 || i >= len(levels) {
			return ""
		}
		return levels[i]
	}}, err
}

func userProperty(argument *expression) (*expression, error) {
	if argument == nil || argument.yields != textKind {
		return nil, errors.New("takes the property's name")
	}
	return &expression{evaluate: func(v *Values) string { return v.Property(argument.value(v)) }}, nil
}

func random(n int) []byte {
	data := make([]byte, n)
	rand.Read(data)
	return data
}

func uuid(*Values) string {
	b := random(16)
	b[6], b[8] = b[6]&0x0f|0x40, b[8]&0x3f|0x80 // version 4, variant 1
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}

func randomBytes(argument *expression) (*expression, error) {
	n, err := number(argument, 1, 100)
	return &expression{yields: bytesKind, evaluate: func(*Values) string { return string(random(n)) }}, err
}

func encoder(encode func([]byte) string) function {
	return func(argument *expression) (*expression, error) {
		if argument == nil || argument.yields == numberKind {
			return nil, errors.New("takes a string or bytes")
		}
		return &expression{evaluate: func(v *Values) string { return encode([]byte(argument.value(v))) }}, nil
	}
}

// clock joins parts of the time with a separator, which an argument can replace.
func clock(zone *time.Location, separator string, layouts ...string) function {
	return func(argument *expression) (*expression, error) {
		between := separator
		if argument != nil {
			if between = argument.literal; argument.evaluate != nil || argument.yields != textKind {
				return nil, errors.New("takes a separator in double quotes, or nothing")
			}
		}
		return &expression{levels: true, evaluate: func(v *Values) string {
			parts := make([]string, len(layouts))
			for i, layout := range layouts {
				parts[i] = v.Now.In(zone).Format(layout)
			}
			return strings.Join(parts, between)
		}}, nil
	}
}
