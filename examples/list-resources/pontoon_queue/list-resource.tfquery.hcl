list "pontoon_queue" "all" {
  provider = pontoon
}
