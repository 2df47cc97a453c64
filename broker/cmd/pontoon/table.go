package main

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/fatih/color"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

// A table is rows under a heading, in columns.
type table [][]cell

type cell struct {
	text   string
	colour *color.Color // or nil
}

func newTable(heading ...string) table {
	row := make([]cell, len(heading))
	for i, text := range heading {
		row[i] = cell{text, bold}
	}
	return table{row}
}

func (t *table) add(values ...any) {
	row := make([]cell, len(values))
	for i, value := range values {
		state, _ := value.(model.State)
		row[i] = cell{printable(fmt.Sprint(value)), stateColours[state]}
	}
	*t = append(*t, row)
}

// or returns the table or, if it has no rows, a text. It pads the cells itself, since text/tabwriter would count their colours.
func (t table) or(empty string) string {
	if len(t) == 1 {
		return empty
	}
	widths := make([]int, len(t[0]))
	for _, row := range t {
		for i, c := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(c.text)+2)
		}
	}
	var out strings.Builder
	for _, row := range t {
		var line strings.Builder
		for i, c := range row {
			padding := strings.Repeat(" ", widths[i]-utf8.RuneCountInString(c.text))
			if c.colour != nil {
				c.text = c.colour.Sprint(c.text)
			}
			line.WriteString(c.text + padding)
		}
		out.WriteString(strings.TrimRight(line.String(), " ") + "\n")
	}
	return out.String()
}
