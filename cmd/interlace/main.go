// Command interlace builds a folder of SQL models. Package cli has its verbs,
// for a program that wants them for its own models.
package main

import "github.com/interlace-go/interlace/cli"

func main() { cli.Main(cli.Options{}) }
