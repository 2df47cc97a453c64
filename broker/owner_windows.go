package broker

// keepOwner has nothing to do, since a new file inherits its folder's permissions.
func (*dataDir) keepOwner(...string) error { return nil }
