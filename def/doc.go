// Package def declares the values that Interlace's API is made of: a [Model]
// with its hooks and inputs, the options of a plan, and what an apply reports.
//
// Package interlace gives each of them the same name, so a program need not
// import this one.
package def
