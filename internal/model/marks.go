package model

// Marks tell a broker what a source has recorded about its objects. They change no spec, so they make no revision.
type Marks struct {
	Source  Source `json:"source"`
	Objects []Mark `json:"objects"`
}

// A Mark is about one object, and is ignored if the object is gone or has another uid.
type Mark struct {
	Key
	UID     string `json:"uid"`
	Address string `json:"address"`
	// Recorded tells that the source holds the object. Otherwise only its source and address are set.
	Recorded bool `json:"recorded"`
}

// Marked counts the objects that marks have changed.
type Marked struct {
	Marked int `json:"marked"`
}

// Mark returns the new version of each object that the marks change, without changing the configuration.
func (c *Config) Mark(marks Marks) ([]*Object, Faults) {
	faults := checkLabel("source", string(marks.Source))
	if marks.Source == "" {
		faults = append(faults, invalid("source", "is required"))
	}
	var changed []*Object
	for _, m := range marks.Objects {
		faults = append(faults, checkLabel("address", m.Address)...)
		o := c.Get(m.Key)
		if o == nil || o.UID != m.UID {
			continue
		}
		if o.Source != marks.Source || o.Address != m.Address || o.Unrecorded && m.Recorded {
			marked := *o
			marked.Source, marked.Address, marked.Unrecorded = marks.Source, m.Address, o.Unrecorded && !m.Recorded
			changed = append(changed, &marked)
		}
	}
	return changed, faults
}
