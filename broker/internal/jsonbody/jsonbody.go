// Package jsonbody reads the JSON body of a request strictly, with errors that name the cause.
package jsonbody

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

// Decode reads one JSON value with no unknown fields. The error of a wrong or unknown field is [model.Faults].
func Decode(body []byte, into any) error {
	body, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), body)
	if err != nil || !utf8.Valid(body) {
		return errors.New("the body is not valid UTF-8")
	}
	if longestList(body) > model.MaxChanges {
		return model.Faults{{Code: model.CodeInvalid, Detail: fmt.Sprintf("the body has a list of more than %d items", model.MaxChanges)}}
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil {
		return explain(body, err)
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return errors.New("the body goes on after its JSON value")
	}
	return nil
}

// longestList counts the items of lists and objects without decoding any, which can take a hundred times their text.
func longestList(body []byte) (longest int) {
	const maxDepth = 10000 // which the decoder refuses
	items := []int{1}
	for i := 0; i < len(body) && len(items) > 0 && len(items) <= maxDepth+1; i++ {
		switch last := len(items) - 1; body[i] {
		case '[', '{':
			items = append(items, 1)
		case ']', '}':
			items = items[:last]
		case ',':
			items[last]++
			longest = max(longest, items[last])
		case '"':
			for i++; i < len(body) && body[i] != '"'; i++ {
				if body[i] == '\\' {
					i++
				}
			}
		}
	}
	return longest
}

func explain(body []byte, err error) error {
	if errors.As(err, new(base64.CorruptInputError)) { // the decoder does not say which of the two
		return model.Faults{{Code: model.CodeInvalid, Attribute: "payload", Detail: "and correlation_data must be in base64"}}
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
		return model.Faults{{Code: model.CodeInvalid, Attribute: wrong.Field, Detail: "must not be a JSON " + wrong.Value}}
	} else if ok {
		return fmt.Errorf("the body must be a JSON object, not a JSON %s", wrong.Value)
	}
	if name, ok := strings.CutPrefix(err.Error(), "json: unknown field "); ok {
		return model.Faults{{Code: model.CodeInvalid, Attribute: strings.Trim(name, `"`), Detail: "is not a field of this request"}}
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		err = fmt.Errorf("line %d: %w", 1+bytes.Count(body[:syntax.Offset], []byte("\n")), err)
	} else if errors.Is(err, io.EOF) {
		err = errors.New("it is empty")
	}
	return fmt.Errorf("the body is not valid JSON: %w", err)
}
