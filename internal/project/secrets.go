package project

// MayHaveSecrets reports, without rendering anything, whether some host's pillar could hold a secret.
func (p *Project) MayHaveSecrets() bool {
	return len(p.Options.Secrets) > 0 || p.Options.SecretCommand != ""
}
