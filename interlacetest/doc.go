// Package interlacetest helps test models and materializers.
//
// [Call] runs a Go model on literal rows, with no database. A [Harness] builds
// one model in a temporary warehouse, run after run, with inputs and a clock
// that the test sets. [Equal] compares rows and shows how they differ.
// [TestMaterializer] is the suite that the built-in strategies pass.
package interlacetest
