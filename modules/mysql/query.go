package mysql

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"html"
	"regexp"
	"strconv"
	"strings"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/client"
	"github.com/sshplan/sshplan/modules/internal/decide"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
	"github.com/sshplan/sshplan/modules/internal/source"
)

// resultSet is the rows of one statement. The client names no columns if there are no rows.
type resultSet struct {
	columns []string
	rows    [][]modules.Value // texts, and nil for NULL
}

// The client's XML is the only one of its forms that parts results, and NULL from text. It may hold
// bytes that an XML parser refuses, but all that could pass for a tag is escaped.
var xmlTag = regexp.MustCompile(`<resultset |<row>|<field name="([^"]*)"(?:>([^<]*)</field>|( xsi:nil))`)

func parseXML(text string) []resultSet {
	var sets []resultSet
	for _, tag := range xmlTag.FindAllStringSubmatch(text, -1) {
		if tag[0] == "<resultset " {
			sets = append(sets, resultSet{})
		}
		if len(sets) == 0 {
			continue
		}
		switch set := &sets[len(sets)-1]; {
		case tag[0] == "<row>":
			set.rows = append(set.rows, nil)
		case len(set.rows) > 0:
			if len(set.rows) == 1 {
				set.columns = append(set.columns, html.UnescapeString(tag[1]))
			}
			var field modules.Value
			if tag[3] == "" {
				field = html.UnescapeString(tag[2])
			}
			set.rows[len(set.rows)-1] = append(set.rows[len(set.rows)-1], field)
		}
	}
	return sets
}

// results returns each row as a tuple, or else as a map.
func (set resultSet) results(asMaps bool) *value.List {
	rows := value.NewList()
	for _, row := range set.rows {
		if !asMaps {
			rows.Append(value.NewTuple(row...))
			continue
		}
		fields := modules.MapOf()
		for i, field := range row[:min(len(row), len(set.columns))] {
			fields.Set(set.columns[i], field)
		}
		rows.Append(fields)
	}
	return rows
}

// userSQL runs the user's own statements in a database. What prints them is sh.
func (s server) userSQL(ctx context.Context, c *modules.Call, database, statements string) ([]resultSet, error) {
	s, err := s.withDefaults(ctx, c)
	if err != nil {
		return nil, err
	}
	if database = cmp.Or(database, s.DB); database != "" {
		if err := decide.OneLine("the database's name", database, ""); err != nil {
			return nil, err
		}
		statements = shell.Printf([]byte("USE "+identifier(database)+";\n")) + "\n" + statements
	}
	text, err := s.run(ctx, c, "The query failed", statements, "--xml")
	return parseXML(text), err
}

// query returns what Salt's mysql.query does, for the last result.
func (s server) query(ctx context.Context, c *modules.Call, database, query string, asMaps bool) (*modules.Map, error) {
	input := "SET @plan_start = NOW(6);\n" + query + "\n;\nSELECT ROW_COUNT(), TIMESTAMPDIFF(MICROSECOND, @plan_start, NOW(6));\n"
	sets, err := s.userSQL(ctx, c, database, shell.Printf([]byte(input)))
	if err != nil {
		return nil, err
	}
	if len(sets) == 0 || len(sets[len(sets)-1].rows) != 1 || len(sets[len(sets)-1].rows[0]) != 2 {
		return nil, modules.Failf("The query ran, but its result cannot be read. It may end inside a comment")
	}
	summary := sets[len(sets)-1].rows[0]
	affected, _ := strconv.Atoi(value.Str(summary[0])) // both are integers
	micros, _ := strconv.Atoi(value.Str(summary[1]))
	seconds := float64(micros) / 1e6
	human := fmt.Sprintf("%.2fs", seconds)
	if seconds < 0.2 {
		human = fmt.Sprintf("%.1fms", seconds*1000)
	}
	result := modules.MapOf("query time", modules.MapOf("human", human, "raw", fmt.Sprintf("%.5f", seconds)))
	if len(sets) == 1 {
		result.Set("rows affected", max(affected, 0))
		return result, nil
	}
	set := sets[len(sets)-2]
	result.Set("rows returned", len(set.rows))
	result.Set("columns", value.NewTuple(value.Strings(set.columns).Items...))
	result.Set("results", set.results(asMaps))
	return result, nil
}

// fileQuery lets the client split the file, so that it may be a dump of any size.
func (s server) fileQuery(ctx context.Context, c *modules.Call, database string, file *source.Source) (*modules.Map, error) {
	path, err := file.OnHost(ctx, c)
	if err != nil {
		return nil, err
	}
	// A failure of cat would be lost in the pipe, so the server is made to fail.
	sets, err := s.userSQL(ctx, c, database, "cat "+hostfile.Word(path)+` || echo "; SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = 'The file could not be read';"`)
	result, rows, columns, results := modules.MapOf(), 0, value.NewList(), value.NewList()
	for _, set := range sets {
		rows += len(set.rows)
		columns.Append(value.Strings(set.columns))
		results.Append(set.results(false))
	}
	if rows > 0 {
		result = modules.MapOf("rows returned", rows, "columns", columns, "results", results)
	}
	return result, err
}

func openFile(ctx context.Context, c *modules.Call, name string) (*source.Source, error) {
	return source.Resolve(ctx, c, source.Spec{Sources: []string{name}, SkipVerify: true})
}

// runArgs are what the two states share.
type runArgs struct {
	Name      string `salt:"name" help:"Any name."`
	Database  string `salt:"database,required" help:"The database to run in."`
	Output    string `salt:"output" help:"Where to keep the result: a file on the host, or the word grain."`
	Grain     string `salt:"grain" help:"The grain for the result."`
	Key       string `salt:"key" help:"A key of that grain."`
	Overwrite bool   `salt:"overwrite" default:"true" help:"If false, nothing runs once the file or grain exists."`
	CheckDB   bool   `salt:"check_db_exists" default:"true" help:"Fail before the query if the database does not exist."`
	server
}

func (a runArgs) Validate() error {
	if a.Output == "grain" && a.Grain == "" {
		return errors.New("output type 'grain' needs the grain parameter")
	}
	return nil
}

func (a runArgs) grainPath() string { return strings.TrimSuffix(a.Grain+":"+a.Key, ":") }

func (a runArgs) outputExists(ctx context.Context, c *modules.Call) (bool, error) {
	if a.Output != "grain" {
		info, err := hostfile.Lookup(ctx, c, a.Output)
		return info.IsFile(), err
	}
	grain, found, err := c.Facts.Grain(ctx, a.Grain)
	if keys, isMap := grain.(*modules.Map); a.Key != "" {
		found = isMap && keys.Has(a.Key)
	}
	return found, err
}

func (a runArgs) store(ctx context.Context, c *modules.Call, result *modules.Map) error {
	if a.Output == "grain" {
		return a.storeGrain(ctx, c, result)
	}
	records := []modules.Value{result}
	if rows, found := result.Get("results"); found && !result.Has("query time") {
		records = []modules.Value{modules.MapOf("results", rows)}
	} else if found {
		records = rows.(*value.List).Items
	}
	var text strings.Builder
	for _, record := range records {
		for key, v := range record.(*modules.Map).All() {
			text.WriteString(value.Str(key) + ":" + value.Str(v) + "\n")
		}
	}
	return hostfile.Write(ctx, c, hostfile.Change{Path: a.Output, Data: []byte(text.String())})
}

func (a runArgs) storeGrain(ctx context.Context, c *modules.Call, result *modules.Map) error {
	if a.Key != "" {
		old, _, err := c.Facts.Grain(ctx, a.Grain)
		if err != nil {
			return err
		}
		keys := modules.MapOf()
		if old, isMap := old.(*modules.Map); isMap {
			keys = old.Clone()
		}
		keys.Set(a.Key, result)
		result = keys
	}
	_, err := c.Run(ctx, "grains.setval", modules.Args{Positional: value.NewList(a.Grain, result)})
	return err
}

func (a runArgs) decide(ctx context.Context, c *modules.Call, run func(context.Context) (*modules.Map, error)) (modules.Decision, error) {
	if a.CheckDB {
		if found, err := a.database(ctx, c, a.Database); err != nil {
			return modules.Decision{}, err
		} else if found == nil {
			return decide.Undecided(c, decide.NotReady(fmt.Errorf("Database %s is not present", a.Database)))
		}
	}
	predicted, done, kept := "not storing result", "Executed", ""
	if a.Output == "grain" {
		predicted, done, kept = "storing result in grain: "+a.grainPath(), "Executed. Output into grain: "+a.grainPath(), "Grain "+a.grainPath()
	} else if a.Output != "" {
		predicted, done, kept = "storing result in file: "+a.Output, "Executed. Output into "+a.Output, "File "+a.Output
	}
	if kept != "" && !a.Overwrite {
		if exists, err := a.outputExists(ctx, c); exists || err != nil {
			return modules.Decision{Outcome: decide.Outcome(nil, "No execution needed. %s already set", kept)}, err
		}
	}
	return modules.Decision{Outcome: decide.Outcome(nil, "Query would execute, %s", predicted), Act: func(ctx context.Context) (modules.Outcome, error) {
		result, err := run(ctx)
		if err != nil {
			return modules.Outcome{}, err
		}
		if kept != "" {
			if err := a.store(ctx, c, result); err != nil {
				return modules.Outcome{Changes: modules.MapOf("query", "Executed")}, fmt.Errorf("The query ran, but its result was not stored: %w", err)
			}
		}
		return modules.Outcome{Comment: value.Repr(result), Changes: modules.MapOf("query", done)}, nil
	}}, nil
}

type queryArgs struct {
	Database string `salt:"database,required" help:"The database to run in."`
	Query    string `salt:"query,required,alias=file_name" help:"The statements. For mysql.file_query, a file on the host or a URL."`
	server
}

func registerQueries(r *modules.Registry) {
	addState(r, "query.run", "Runs SQL, on every run.", func(ctx context.Context, c *modules.Call, a struct {
		runArgs
		Query string `salt:"query,required" help:"The statements."`
	}) (modules.Decision, error) {
		return a.decide(ctx, c, func(ctx context.Context) (*modules.Map, error) { return a.query(ctx, c, a.Database, a.Query, true) })
	})
	addState(r, "query.run_file", "Runs a file of SQL, on every run.", func(ctx context.Context, c *modules.Call, a struct {
		runArgs
		File    string `salt:"query_file,required" help:"A file on the host, or a salt:// or http(s):// URL."`
		Saltenv string `salt:"saltenv" help:"The environment of a salt:// URL."`
	}) (modules.Decision, error) {
		file, err := openFile(ctx, c, a.File+strings.Join(client.If(a.Saltenv != "" && strings.HasPrefix(a.File, "salt://"), "?saltenv=", a.Saltenv), ""))
		if err != nil {
			return modules.Decision{}, err
		}
		return a.decide(ctx, c, func(ctx context.Context) (*modules.Map, error) { return a.fileQuery(ctx, c, a.Database, file) })
	})
	addFunction(r, "query", "Runs SQL, and returns the last result's rows, or how many rows it changed.", func(ctx context.Context, c *modules.Call, a queryArgs) (modules.Value, error) {
		return a.query(ctx, c, a.Database, a.Query, false)
	})
	addFunction(r, "file_query", "Runs a file of SQL, and returns the rows of its results.", func(ctx context.Context, c *modules.Call, a queryArgs) (modules.Value, error) {
		file, err := openFile(ctx, c, a.Query)
		if err != nil {
			return nil, err
		}
		return a.fileQuery(ctx, c, a.Database, file)
	})
}
