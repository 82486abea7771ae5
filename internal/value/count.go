package value

// Count returns how many values v is made of. Aliases can make that far more than its text shows.
func Count(v Value) int {
	count := 1
	switch v := v.(type) {
	case *List:
		for _, item := range v.Items {
			count += Count(item)
		}
	case *Map:
		for _, item := range v.All() {
			count += Count(item)
		}
	}
	return count
}
