// Package govern lets a host's users write models at run time, within limits
// that the host sets.
//
// A [Governor] is one workspace. It keeps saved queries and models with their
// versions, turns edits of scheduled SQL and checks into proposals, and logs each decision.
// The host says who has which [Role], and which tables the workspace may touch.
//
// SQL is parsed when it is saved and again in each run, and only what is
// recognised gets through. The check for a run is a hook on the registered model,
// so it is made whoever applies the plan.
package govern
