package interlace

import (
	"github.com/interlace-go/interlace/def"
	"github.com/interlace-go/interlace/internal/model"
)

// Prod is the environment whose views carry the models' own names. It is the
// default wherever an environment is left empty.
const Prod = model.Prod

// Always, as Model.RebuildEvery, builds the model on every refresh.
const Always = model.Always

// Model defines one table. It needs a Name, and either SQL or Func. [def.Model] documents its fields.
type Model = def.Model

// Params are named values for models. SQL reads one as $name, and a Go model through [Param].
type Params = def.Params

// Func is a Go model: it reads its inputs as Arrow, and returns a stream of Arrow.
type Func = def.Func

// Inputs gives a Go model its upstreams, its params and its previous build.
type Inputs = def.Inputs

// Column declares one column of a model.
type Column = def.Column

// Contract says how strictly Model.Columns binds the output.
type Contract = def.Contract

// The contracts.
const (
	ContractFloor = def.ContractFloor
	ContractExact = def.ContractExact
	ContractNone  = def.ContractNone
)

// HistoryPolicy says what a change of definition does to rows that the inputs may not give again.
type HistoryPolicy = def.HistoryPolicy

// The history policies.
const (
	HistoryDefault = def.HistoryDefault
	HistoryForward = def.HistoryForward
	HistoryDiscard = def.HistoryDiscard
	HistoryFollow  = def.HistoryFollow
)

// Schedule is when package service/schedule refreshes a model.
type Schedule = def.Schedule

// Function is a scalar function, written in Go, that SQL models on DuckDB can call.
type Function = def.Function

// Hook is SQL or Go that runs around a model's write.
type Hook = def.Hook

// HookContext is what a Go hook works with.
type HookContext = def.HookContext

// Phase is when a hook runs.
type Phase = def.Phase

// The phases.
const (
	AfterWrite  = def.AfterWrite
	BeforeWrite = def.BeforeWrite
	OnPublish   = def.OnPublish
)

// Provider sets up a service for hooks and materializers, at most once an apply.
type Provider = def.Provider
