package mqtt

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"errors"
	"math"
	"strings"
	"time"
	"unicode"

	"github.com/mochi-mqtt/server/v2/packets"

	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/engine"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/topic"
)

const maxClientIDBytes = 256

// connect reads CONNECT, logs the client in and opens its session. Unless it fails, the writer's first packet is CONNACK.
func (c *conn) connect() error {
	_ = c.SetDeadline(time.Now().Add(connectTimeout))
	var p packets.Packet
	err := c.next(&p)
	if p.ProtocolVersion != 0 && p.ProtocolVersion != v311 && p.ProtocolVersion != v5 {
		c.version = v311
		return fault(codeVersion, "the broker speaks MQTT 3.1.1 and 5")
	}
	if c.version = p.ProtocolVersion; err == nil {
		err = checkConnect(&p)
	}
	if err != nil {
		return err
	}
	_ = c.SetDeadline(time.Time{})
	if err := c.login(&p); err != nil {
		return err
	}
	will, err := c.readWill(&p.Connect)
	if err != nil {
		return err
	}

	c.key = clientKey{c.client.VPN(), strings.Clone(cmp.Or(p.Connect.ClientIdentifier, "pontoon-"+strings.ToLower(rand.Text())))}
	if err := c.server.claim(c); err != nil {
		return err
	}
	if c.connection, err = c.client.Connect(); err != nil {
		return err
	}
	options := engine.SessionOptions{
		ClientID: c.key.id, Clean: p.Connect.Clean, Expiry: seconds(p.Properties.SessionExpiryInterval), Wake: make(chan struct{}, 1),
	}
	if c.version == v311 && !p.Connect.Clean {
		options.Expiry = math.MaxInt64
	}
	if c.session, err = c.connection.Attach(options); err != nil {
		return err
	}
	c.expiry, c.keepAlive = c.session.Expiry, time.Duration(p.Connect.Keepalive)*1500*time.Millisecond
	if c.out, err = newOutbound(c, &p.Properties, options.Wake); err != nil {
		return err
	}
	c.will = will
	c.out.greet(c.connack(&p, options.Expiry))
	return nil
}

func checkConnect(p *packets.Packet) error {
	connect := &p.Connect
	switch id := connect.ClientIdentifier; {
	case string(connect.ProtocolName) != "MQTT" || p.ReservedBit != 0:
		return fault(codeMalformed, "this is not an MQTT CONNECT")
	case connect.WillQos > 2 || !connect.WillFlag && (connect.WillQos > 0 || connect.WillRetain):
		return fault(codeMalformed, "the flags of the will are wrong")
	case p.Properties.AuthenticationMethod != "":
		return fault(codeAuthMethod, "enhanced authentication is not supported")
	case len(id) > maxClientIDBytes || strings.ContainsFunc(id, unicode.IsControl):
		return fault(codeClientID, "a client ID has at most %d bytes, and no control characters", maxClientIDBytes)
	case id == "" && p.ProtocolVersion == v311 && !connect.Clean:
		return fault(codeClientID, "a persistent session needs a client ID")
	}
	return nil
}

func (c *conn) login(p *packets.Packet) error {
	vpn := c.vpn
	for _, u := range p.Properties.User {
		if strings.EqualFold(u.Key, "Pontoon-VPN") {
			vpn = strings.Clone(u.Val)
		}
	}
	credentials, err := c.socket.Credentials(vpn, c.fromPage)
	if err != nil {
		return err
	}
	credentials.Username, credentials.Password = string(p.Connect.Username), string(p.Connect.Password)
	c.client, err = c.server.engine.Login(c.ctx, credentials)
	return err
}

func (c *conn) readWill(p *packets.ConnectParams) (*will, error) {
	if !p.WillFlag {
		return nil, nil
	}
	m, err := readMessage(p.WillTopic, p.WillPayload, p.WillQos, p.WillRetain, &p.WillProperties)
	if err != nil {
		return nil, err
	}
	if !c.client.MayPublish(m.Topic) {
		return nil, fault(codeNotAuthorized, "the will: %v", engine.ErrPublishDenied)
	}
	return &will{c.client, m, seconds(p.WillProperties.MessageExpiryInterval), seconds(p.WillProperties.WillDelayInterval)}, nil
}

func (c *conn) connack(connect *packets.Packet, askedExpiry time.Duration) *packets.Packet {
	p := &packets.Packet{FixedHeader: packets.FixedHeader{Type: packets.Connack}, ProtocolVersion: c.version, SessionPresent: c.session.Resumed}
	p.Properties = packets.Properties{
		ReceiveMaximum: receiveMaximum, MaximumPacketSize: maxPacketBytes, SubIDAvailableFlag: true,
		SessionExpiryInterval: inSeconds(c.expiry), SessionExpiryIntervalFlag: c.expiry != askedExpiry,
	}
	if connect.Connect.ClientIdentifier == "" {
		p.Properties.AssignedClientID = c.key.id
	}
	if connect.Properties.RequestResponseInfo == 1 {
		p.Properties.ResponseInfo = topic.ToMQTT(c.session.Inbox())
	}
	return p
}

// refuse answers a CONNECT that has failed, where the client's version has a way to say why.
func (c *conn) refuse(err error) {
	code := connackCode(err, c.version)
	if c.version == 0 || code == 0 || errors.Is(err, errGone) || errors.Is(err, errKeepAlive) {
		return
	}
	p := &packets.Packet{FixedHeader: packets.FixedHeader{Type: packets.Connack}, ProtocolVersion: c.version, ReasonCode: code}
	p.Properties.ReasonString = legal(err.Error())
	var out bytes.Buffer
	encode(&out, p)
	_, _ = c.Write(out.Bytes())
}
