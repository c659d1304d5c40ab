// Package schedule refreshes a registry's models unattended.
//
// Each model has one [Trigger]: a cron expression, an interval, a set of
// upstreams, or none. A [Scheduler] queues a run when the trigger fires, retries
// it if it fails, keeps a history, and reports models that miss a freshness
// deadline. Its records are in the warehouse, so a restart loses nothing, and
// replicas that share a PostgreSQL warehouse share the work.
//
// A run also refreshes the tables above its model that have no trigger, and
// models that are due together share an apply, so that each unit commits whole.
//
// Time comes from the warehouse's clock. A service calls [Scheduler.Run]; a test
// moves the clock and calls [Scheduler.Tick].
package schedule
