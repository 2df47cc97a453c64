package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/e2e/terraformtest"
)

// Each line that ends in a comment must get a diagnostic that points at it and has the comment's text. No other may.
const invalidConfig = `
provider "pontoon" {
  url     = "localhost:8080" # must be an http or https URL
  timeout = "30"             # must be a duration
  retries = -1               # from 0 to 100
}
variable "unknown" { type = string }
resource "pontoon_vpn" "a" {
  name      = "a@b"  # must not contain any of
  max_spool = "5000" # must be a size with a unit
  client_ca = "ca.pem" # holds no PEM certificate
  rest_port = 1883
  mqtt_port = 1883 # the same as rest_port
}
resource "pontoon_queue" "a" {
  vpn                  = var.unknown
  name                 = "a//b"      # contain "//"
  access_type          = "shared"    # must be one of "exclusive", "non-exclusive"
  max_spool            = "1,5GB"     # must be a size with a unit
  max_message_size     = "31MB"      # from 1B to 30MB
  max_ttl              = "7d"        # must be a duration
  max_unacked          = 0           # from 1 to
  max_redeliveries     = 3           # needs dead_message_queue
  max_redelivery_delay = "1s"        # needs redelivery_delay
  consumers            = ["ok", " x"] # begin or end with a space
}
resource "pontoon_queue" "unknowns_are_no_fault" {
  vpn                = var.unknown
  name               = var.unknown
  max_redeliveries   = 3
  dead_message_queue = var.unknown
  consumers          = [var.unknown]
}
resource "pontoon_subscription" "a" {
  vpn   = "v"
  queue = "q*"     # must not contain any of
  topic = "a//>"   # has an empty level
}
resource "pontoon_subscription" "b" {
  vpn   = "v"
  queue = "q"
  topic = "#share/g/a" # cannot be shared on a queue
}
resource "pontoon_subscription" "warning" {
  vpn   = "v"
  queue = "q"
  topic = "a/>/c" # match only themselves
}
resource "pontoon_client_profile" "a" {
  vpn            = "v"
  name           = ""       # must not be empty
  publish_topics = ["a/b/"] # has an empty level
}
resource "pontoon_client_username" "a" {
  vpn         = "v"
  name        = "a:b"    # must not contain any of
  password_wo = "secret" # needs password_wo_version
}
resource "pontoon_client_username" "b" {
  vpn                 = "v"
  name                = "b"
  password            = "secret\n" # chomp()
  password_wo_version = 1          # needs password_wo
}
resource "pontoon_bridge" "misspelt" {
  vpn  = "v"
  name = "b"
  remote {
    vpn      = "w"
    queue    = "q"
    username = "u"
    windw    = 5 # Did you mean "window"
  }
}
resource "pontoon_bridge" "b" {
  vpn         = "v"
  name        = "b"
  retry_delay = "-1s" # from 1ms to
  remote {
    vpn      = "v" # own VPN
    queue    = "q"
    username = "u"
  }
}
resource "pontoon_bridge" "remotes" {
  vpn               = "v"
  name              = "b"
  delivery_priority = 5 # from 1 to 4
  remote {
    vpn      = "v"
    url      = "tcp://far:55555" # must be an http or https URL
    username = "u"
  }
  remote {
    vpn      = "v"
    url      = "http://far"
    username = "u"
    trusted_common_names = ["far"] # needs an https url
  }
  remote {
    vpn           = "w"
    username      = "u"
    peer_username = "p" # only for a remote on another broker
  }
  remote { # is required without url and username
    vpn    = "v"
    broker = "far"
  }
  remote { # is required, unless an https url
    vpn = "v"
    url = "http://far"
  }
  remote {
    vpn = "v"
    url = var.unknown
  }
}
resource "pontoon_subscription" "both" {
  vpn    = "v"
  queue  = "q"
  bridge = "b" # together with queue
  topic  = "a"
}
resource "pontoon_subscription" "always" {
  vpn            = "v"
  queue          = "q"
  topic          = "a"
  deliver_always = true # only for a bridge's subscription
}
resource "pontoon_subscription" "exception" {
  vpn    = "v"
  bridge = "b"
  topic  = "!a" # bridge
}
resource "pontoon_rest_delivery_point" "empty" { # needs at least one block
  vpn  = "v"
  name = "p"
}
resource "pontoon_rest_delivery_point" "a" {
  vpn  = "v"
  name = "p"
  queue_binding {
    queue          = "q"
    request_target = "orders"           # begins with "/"
    headers        = { "X Y" = "z" }    # not a valid header name
  }
  consumer {
    name = "ok"
    url  = var.unknown
  }
  consumer {
    name                  = "ok"          # a second consumer
    url                   = "ftp://x"     # must be an http or https URL
    timeout               = "soon"        # must be a duration
    accepted_status_codes = [302]         # from 200 to 299
  }
  queue_binding {
    queue          = "expressions"
    substitution   = true
    request_target = "/$${topik(1)}"        # no function topik
    headers        = { X = "$${topic(1)" }  # not closed
  }
  queue_binding {
    queue          = "forgot"
    request_target = "/$${topic(1)}" # needs substitution = true
  }
  consumer {
    name             = "auth"
    url              = "http://example.invalid"
    local_address    = "eth0"                      # must be an IP address
    auth_header_name = "X-Key"                     # needs auth_header_value
    oauth_scopes     = ["a"]                       # needs oauth_token_url
    signing_secret   = "hunter2"                   # in base64
    cipher_suites    = ["TLS_AES_128_GCM_SHA256"]  # needs an https url
    client_key       = "key.pem"                   # must be a PEM private key
  }
}
`

func TestValidatePointsAtEachFaultWithoutABroker(t *testing.T) {
	t.Parallel()
	f := terraformtest.New(t, nil, invalidConfig)
	lines := strings.Split(invalidConfig, "\n")
	met := map[int]bool{}
	check := func() {
		var result tfjson.ValidateOutput
		if err := json.Unmarshal([]byte(f.Run(1, "validate", "-json").Stdout), &result); err != nil {
			t.Fatal(err)
		}
		for _, d := range result.Diagnostics {
			line := d.Range.Start.Line - 1
			if _, want, ok := strings.Cut(lines[line], " # "); !ok || !strings.Contains(d.Detail, want) {
				t.Errorf("unexpected at %q: %s", lines[line], d.Detail)
			}
			met[line] = true
		}
	}
	check()
	// Terraform looks at no resource while their provider's block is invalid.
	f.Write(fmt.Sprint(strings.Repeat("\n", 6), strings.Join(lines[6:], "\n")))
	check()
	for i, line := range lines {
		if strings.Contains(line, " # ") && !met[i] {
			t.Errorf("no diagnostic at %q", line)
		}
	}
}
