package saltyaml

import "go.yaml.in/yaml/v3"

// The limits on a document.
const (
	// MaxSize is its size in bytes, and the text that its aliases may add.
	MaxSize = 16 << 20
	// MaxValues is about how many keys and values it may have. Each takes some 300 bytes while it loads.
	MaxValues = 2_000_000
	// MaxDepth is how deeply its lists and maps may nest.
	MaxDepth = 200
	// MaxAliased is how many values its aliases may add.
	MaxAliased = 500_000
)

// extent is the size of a node with its aliases written out.
type extent struct{ values, bytes, depth int }

// surveyor measures a document without expanding it.
type surveyor struct {
	*loader
	anchors map[string]*extent // nil while the anchor's node is being measured
	aliased extent
}

func (l *loader) checkLimits(root *yaml.Node) error {
	_, err := (&surveyor{loader: l, anchors: map[string]*extent{}}).measure(root, 0)
	return err
}

func (s *surveyor) measure(n *yaml.Node, depth int) (extent, error) {
	if n.Kind == yaml.AliasNode {
		return s.measureAlias(n, depth)
	}
	if depth > MaxDepth {
		return extent{}, s.tooDeep(n.Line)
	}
	if n.Anchor != "" {
		if _, used := s.anchors[n.Anchor]; used {
			return extent{}, s.errorAt(n.Line, "found duplicate anchor '%s': this is its second occurrence", n.Anchor)
		}
		s.anchors[n.Anchor] = nil
	}
	size := extent{values: 1, bytes: len(n.Value)}
	for _, child := range n.Content {
		inner, err := s.measure(child, depth+1)
		if err != nil {
			return extent{}, err
		}
		size = extent{size.values + inner.values, size.bytes + inner.bytes, max(size.depth, inner.depth+1)}
	}
	if n.Anchor != "" {
		s.anchors[n.Anchor] = new(size)
	}
	return size, nil
}

func (s *surveyor) measureAlias(n *yaml.Node, depth int) (extent, error) {
	size := s.anchors[n.Value]
	if size == nil {
		return extent{}, s.errorAt(n.Line, "the alias *%s stands inside its own anchor", n.Value)
	}
	s.aliased.values += size.values
	s.aliased.bytes += size.bytes
	if s.aliased.values > MaxAliased || s.aliased.bytes > MaxSize {
		return extent{}, s.errorAt(n.Line, "aliases expand too far: the limit is %d values or %d MiB", MaxAliased, MaxSize>>20)
	}
	if depth+size.depth > MaxDepth {
		return extent{}, s.tooDeep(n.Line)
	}
	return *size, nil
}

func (l *loader) tooDeep(line int) error {
	return l.errorAt(line, "lists and maps nest too deeply: the limit is %d levels", MaxDepth)
}
