// Package jsonbody reads the JSON body of a request strictly, with errors that name the cause.
package jsonbody

import (
	"bytes"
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

func explain(body []byte, err error) error {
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
