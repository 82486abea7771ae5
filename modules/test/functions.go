// Package test has the functions and states that do nothing but return what they are told.
package test

import (
	"context"
	"errors"
	"time"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

// Register adds the test.* functions and states.
func Register(r *modules.Registry) {
	r.SetTraits("test", modules.Traits{NeedsNoHost: true})
	addConstant(r, "test.ping", "Return True if the host can be reached and logged in to.", true)
	addConstant(r, "test.true", "Return True.", true)
	addConstant(r, "test.false", "Return False.", false)
	modules.AddFunction(r, modules.Function[echoArgs]{Name: "test.echo", Aliases: []string{"test.outputter"}, Help: "Return the argument.", Run: echo})
	modules.AddFunction(r, modules.Function[retcodeArgs]{Name: "test.retcode", Help: "Return True, with the given retcode.", Run: retcode})
	modules.AddFunction(r, modules.Function[sleepArgs]{Name: "test.sleep", Help: "Wait, then return True.", Run: sleep})
	modules.AddFunction(r, modules.Function[anyArgs]{Name: "test.arg", Aliases: []string{"test.arg_clean"}, Help: "Return the arguments as they were read.", Run: arguments})
	modules.AddFunction(r, modules.Function[anyArgs]{Name: "test.kwarg", Help: "Return the named arguments.", Run: namedArguments})
	modules.AddFunction(r, modules.Function[exceptionArgs]{Name: "test.exception", Help: "Fail with a message.", Run: exception})
	addAbout(r)
	addStates(r)
}

func addConstant(r *modules.Registry, name, help string, constant bool) {
	modules.AddFunction(r, modules.Function[struct{}]{Name: name, Help: help,
		Run: func(context.Context, *modules.Call, struct{}) (modules.Return, error) {
			return modules.Return{Value: constant}, nil
		}})
}

type echoArgs struct {
	Text modules.Value `salt:"text,required,alias=data" help:"What to return."`
}

func echo(_ context.Context, _ *modules.Call, args echoArgs) (modules.Return, error) {
	return modules.Return{Value: args.Text}, nil
}

type retcodeArgs struct {
	Code int `salt:"code" default:"42" help:"The retcode."`
}

func retcode(_ context.Context, _ *modules.Call, args retcodeArgs) (modules.Return, error) {
	return modules.Return{Value: true, Retcode: args.Code}, nil
}

type sleepArgs struct {
	Length time.Duration `salt:"length,required" help:"How long to wait."`
}

func sleep(ctx context.Context, _ *modules.Call, args sleepArgs) (modules.Return, error) {
	select {
	case <-time.After(args.Length):
		return modules.Return{Value: true}, nil
	case <-ctx.Done():
		return modules.Return{}, context.Cause(ctx)
	}
}

type anyArgs struct {
	Positional []modules.Value `salt:",args" help:"Any values."`
	Named      *modules.Map    `salt:",kwargs" help:"Any named values."`
}

func arguments(_ context.Context, _ *modules.Call, args anyArgs) (modules.Return, error) {
	return modules.Return{Value: value.MapOf("args", value.NewList(args.Positional...), "kwargs", args.Named)}, nil
}

func namedArguments(_ context.Context, _ *modules.Call, args anyArgs) (modules.Return, error) {
	return modules.Return{Value: args.Named}, nil
}

type exceptionArgs struct {
	Message string `salt:"message" default:"Test Exception" help:"The message."`
}

func exception(_ context.Context, _ *modules.Call, args exceptionArgs) (modules.Return, error) {
	return modules.Return{}, errors.New(args.Message)
}
