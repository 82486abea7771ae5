package undo

import (
	"iter"
	"strings"
)

// files is the kind of all that has a path. The letters in a thing's Data are those of sh/files.sh.
var files = &Kind{Name: "path", Script: filesScript.String(), Alone: true}

// File is what a path leads to, through links: a file's contents, or that there is none, and its owner, mode, ACL and label.
// Of a folder it keeps only those attributes. Missing folders above the path are kept too, here and in the functions below.
func File(path string) Thing { return Thing{Kind: files, Subject: path, Data: "fc"} }

// Tree is what is at a path itself: a file, a link, or a folder with all that it holds.
func Tree(path string) Thing { return Thing{Kind: files, Subject: path, Data: "cr"} }

// Contents is [Tree] for what a path leads to.
func Contents(path string) Thing { return Thing{Kind: files, Subject: path, Data: "fcr"} }

// AllAttributes is [Attributes] for a path and all below it.
func AllAttributes(path string) Thing { return Thing{Kind: files, Subject: path, Data: "fw"} }

// Attributes is the owner, mode, ACL and label of what a path leads to, or that there is nothing.
func Attributes(path string) Thing { return Thing{Kind: files, Subject: path, Data: "f"} }

// OwnAttributes is [Attributes] for a link itself.
func OwnAttributes(path string) Thing { return Thing{Kind: files, Subject: path} }

// Times is [Attributes] with the time of the last change.
func Times(path string) Thing { return Thing{Kind: files, Subject: path, Data: "ft"} }

// Member is one of many paths that are written together, in order. It is as [Tree], but of a folder it keeps only
// the attributes, and it costs nothing below a folder that is new.
func Member(path string) Thing { return Thing{Kind: files, Subject: path, Data: "cm"} }

// All makes a thing of each path.
func All(as func(string) Thing, paths ...string) []Thing {
	things := make([]Thing, len(paths))
	for i, path := range paths {
		things[i] = as(path)
	}
	return things
}

// above yields the folders above a path that is clean and absolute.
func above(path string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for end := strings.LastIndexByte(path, '/'); end > 0 && yield(path[:end]); {
			end = strings.LastIndexByte(path[:end], '/')
		}
	}
}
