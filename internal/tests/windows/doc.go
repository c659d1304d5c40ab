// Package windows tests the strategies that write windows, through whole
// refreshes: on random histories, and on the cases that their rules name.
package windows
