package call

import "context"

func (f files) HashAhead(ctx context.Context, urls []string) {
	f.frame.Job().Tree.HashAhead(ctx, f.frame.RenderScope(), urls)
}
