list "pontoon_subscription" "all" {
  provider = pontoon
}
