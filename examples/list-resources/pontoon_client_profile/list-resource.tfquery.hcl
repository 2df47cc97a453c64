list "pontoon_client_profile" "all" {
  provider = pontoon
}
