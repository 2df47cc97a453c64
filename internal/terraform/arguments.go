package terraform

import (
	"fmt"
	"slices"
	"strings"
)

// arguments are the user's options for Terraform.
type arguments []option

type option struct {
	name  string
	words []string
}

var (
	// takesValue has the options whose value may be the next word.
	takesValue = []string{"var", "var-file", "target", "exclude", "target-file", "exclude-file", "replace", "parallelism", "lock-timeout"}
	// variableOptions are needed again to apply a saved plan, which does not hold ephemeral variables.
	variableOptions = []string{"var", "var-file"}
	// applyOptions are those that mean something both to a plan and to applying it.
	applyOptions = append([]string{"parallelism", "lock", "lock-timeout", "no-color", "compact-warnings", "input"}, variableOptions...)

	refusedOptions = map[string]string{
		"auto-approve":      "put --auto-approve before the --",
		"chdir":             "run the command in that folder",
		"detailed-exitcode": "the command has exit statuses of its own",
		"json":              "`pontoon check --format json` is the form for programs",
		"out":               "make the plan with Terraform, and name the file before the --",
		"state":             "set the path in a local backend block",
		"state-out":         "set the path in a local backend block",
	}
)

func parseArguments(words []string) (arguments, error) {
	var args arguments
	for len(words) > 0 {
		name, _, hasValue := strings.Cut(strings.TrimLeft(words[0], "-"), "=")
		if !strings.HasPrefix(words[0], "-") {
			return nil, fmt.Errorf("%q is not an option of Terraform; a plan file goes before the --", words[0])
		}
		if instead, refused := refusedOptions[name]; refused {
			return nil, fmt.Errorf("-%s cannot be passed on to Terraform: %s", name, instead)
		}
		count := 1
		if !hasValue && slices.Contains(takesValue, name) {
			count = min(2, len(words))
		}
		args, words = append(args, option{name, words[:count]}), words[count:]
	}
	return args, nil
}

// only returns the words of the named options or, if there are no names, of all.
func (args arguments) only(names ...string) []string {
	var words []string
	for _, o := range args {
		if names == nil || slices.Contains(names, o.name) {
			words = append(words, o.words...)
		}
	}
	return words
}
