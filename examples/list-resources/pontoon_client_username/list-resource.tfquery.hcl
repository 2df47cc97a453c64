list "pontoon_client_username" "all" {
  provider = pontoon
}
