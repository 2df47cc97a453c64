package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/hashicorp/go-retryablehttp"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

// Backup returns a backup to read and close. It may take any time, so the timeout limits only each wait for the broker.
func (c *Client) Backup(ctx context.Context) (io.ReadCloser, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	d := &download{timeout: c.settings.Timeout}
	d.silence = time.AfterFunc(d.timeout, func() { cancel(fmt.Errorf("the broker has sent nothing for %s", d.timeout)) })
	defer d.silence.Stop()
	plain := &http.Client{Transport: c.transport, CheckRedirect: c.http.HTTPClient.CheckRedirect}
	response, err := c.send(ctx, call{method: http.MethodGet, path: "/v1/backup"}, func(r *retryablehttp.Request) (*http.Response, error) {
		return plain.Do(r.Request)
	})
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK || mediaType(response) != model.BackupType {
		defer response.Body.Close()
		return nil, c.refusal(response)
	}
	d.ReadCloser = response.Body
	return d, nil
}

type download struct {
	io.ReadCloser
	silence *time.Timer
	timeout time.Duration
}

func (d *download) Read(p []byte) (int, error) {
	d.silence.Reset(d.timeout)
	defer d.silence.Stop()
	n, err := d.ReadCloser.Read(p)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("the connection to the broker broke off")
	}
	return n, err
}
