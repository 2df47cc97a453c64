package admin

import (
	"net/http"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

func (a *api) getTokens(*request) (*model.Tokens, error) { return a.engine.Tokens(), nil }

func (a *api) createToken(r *request) (*model.NewToken, error) {
	var wanted model.TokenRequest
	if _, err := r.decode(&wanted); err != nil {
		return nil, err
	}
	return a.engine.CreateToken(r.Context(), wanted, r.token.Name)
}

func (a *api) revokeToken(r *request) (*model.Token, error) {
	name := r.PathValue("name")
	token, err := a.engine.RevokeToken(r.Context(), name, r.token.Name)
	switch {
	case name == model.Operator:
		err = problem(http.StatusBadRequest, "the operator's token cannot be revoked: replace it, and restart the broker")
	case err == nil && token == nil:
		err = problem(http.StatusNotFound, "there is no token %q", name)
	}
	return token, err
}
