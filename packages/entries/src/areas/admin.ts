export { createAdmin } from '@drover/admin';
export type { Admin, AdminOptions, Finding, Page } from '@drover/admin';
export type { QueueActivity, QueueAdmin, QueueChanges, QueueNode, QueueReport, QueueWarning } from '@drover/admin';
export type { KeyAdmin, KeyChanges, KeyRef, KeyReport } from '@drover/admin';
export type { ChildrenQuery, TaskAction, TaskAdmin, TaskFilter, TaskQuery, TaskSummary } from '@drover/admin';
export type { RunTimeline, TimelineStep, WorkflowAdmin } from '@drover/admin';
export type { BulkOptions, BulkOutcome, FailureGroup, FailureReport } from '@drover/admin';
export type { NodeAdmin, NodeReport, ScheduleAdmin, ScheduleRef, ScheduleReport } from '@drover/admin';
export type { Role, SingletonAdmin, SingletonReport, TokenAdmin, TokenInfo } from '@drover/admin';
