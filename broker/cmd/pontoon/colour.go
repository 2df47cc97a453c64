package main

import (
	"os"

	"github.com/fatih/color"
	"golang.org/x/term"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

// These leave text as it is unless standard output is a terminal, TERM is not dumb and NO_COLOR is unset.
var (
	bold, green, yellow, red = color.New(color.Bold), color.New(color.FgGreen), color.New(color.FgYellow), color.New(color.FgRed)

	stateColours   = map[model.State]*color.Color{model.Up: green, model.Degraded: yellow, model.Down: red}
	verdictColours = map[bool]*color.Color{true: green, false: red}
)

func opColour(op model.Op) *color.Color {
	switch op {
	case model.Create:
		return green
	case model.Update:
		return yellow
	default:
		return red
	}
}

func errorLabel() string {
	if !term.IsTerminal(int(os.Stderr.Fd())) {
		return "Error:"
	}
	return red.Sprint("Error:")
}
