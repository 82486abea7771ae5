package check

import (
	"github.com/sshplan/sshplan/internal/engine/steps"
	"github.com/sshplan/sshplan/internal/lang/jinja"
)

// mask hides the secrets that the check has come upon, in all that it has to say.
func (c *checker) mask() {
	hide := func(text string) string { return jinja.ShowUnknowns(c.job.Secrets.Mask(text)) }
	for i, fault := range c.Faults {
		masked := *fault
		masked.Message, masked.Brief, masked.Excerpt = hide(fault.Message), hide(fault.Brief), hide(fault.Excerpt)
		c.Faults[i] = &masked
	}
	for i, note := range c.Notes {
		c.Notes[i] = hide(note)
	}
	for i := range c.Unchecked {
		c.Unchecked[i].Text = hide(c.Unchecked[i].Text)
	}
	maskOutlines(c.Steps, hide)
}

func maskOutlines(outlines []steps.Outline, hide func(string) string) {
	for i := range outlines {
		o := &outlines[i]
		o.ID, o.Runs, o.Target = hide(o.ID), hide(o.Runs), hide(o.Target)
		if gate := o.Policy.Gate; gate != nil {
			o.Policy.Gate = new(hide(*gate))
		}
		maskOutlines(o.Steps, hide)
	}
}
