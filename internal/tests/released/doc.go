// Package released tests that jobs which earlier releases left half done still resume.
//
// Each folder testdata/VERSION/SAMPLE holds what a release left behind:
//
//	project/        the operator's files
//	jobs/JID/       the journal
//	killed/*.yaml   each host at the moment when plan was killed
//	ended/*.yaml    each host once what plan had sent to it was over
//
// Never edit or remake these. To add the samples of another release, run as root:
//
//	go test ./internal/tests/released -run TestRecord -record /path/to/plan -as versionN
package released
