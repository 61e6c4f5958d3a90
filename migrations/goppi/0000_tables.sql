CREATE TABLE `goppi_inbox` (
	`grant_id` text PRIMARY KEY NOT NULL,
	`tenant_id` text NOT NULL,
	`expires_at` integer NOT NULL
);
--> statement-breakpoint
CREATE INDEX `goppi_inbox_by_tenant` ON `goppi_inbox` (`tenant_id`,`expires_at`);--> statement-breakpoint
CREATE TABLE `goppi_passkeys` (
	`id` text PRIMARY KEY NOT NULL,
	`user_id` text NOT NULL,
	`name` text NOT NULL,
	`public_key` text NOT NULL,
	`counter` integer NOT NULL,
	`created_at` integer NOT NULL,
	`used_at` integer
);
--> statement-breakpoint
CREATE INDEX `goppi_passkeys_by_user` ON `goppi_passkeys` (`user_id`);--> statement-breakpoint
CREATE TABLE `goppi_spent_nonces` (
	`nonce` text PRIMARY KEY NOT NULL
);
--> statement-breakpoint
CREATE TABLE `goppi_events` (
	`tenant_id` text NOT NULL,
	`sequence` integer NOT NULL,
	`id` text NOT NULL,
	`body` text NOT NULL,
	`hash` text NOT NULL,
	`trace_id` text,
	`timeline_of` text,
	PRIMARY KEY(`tenant_id`, `sequence`)
);
--> statement-breakpoint
CREATE UNIQUE INDEX `goppi_events_id_unique` ON `goppi_events` (`id`);--> statement-breakpoint
CREATE INDEX `goppi_events_by_trace` ON `goppi_events` (`tenant_id`,`trace_id`,`sequence`) WHERE "goppi_events"."trace_id" is not null;--> statement-breakpoint
CREATE INDEX `goppi_events_by_timeline` ON `goppi_events` (`tenant_id`,`timeline_of`,`sequence`) WHERE "goppi_events"."timeline_of" is not null;--> statement-breakpoint
CREATE TABLE `goppi_names` (
	`tenant_id` text NOT NULL,
	`user_id` text NOT NULL,
	`sequence` integer NOT NULL,
	`name` text NOT NULL,
	`at` integer NOT NULL,
	PRIMARY KEY(`tenant_id`, `user_id`, `sequence`)
);
--> statement-breakpoint
CREATE TABLE `goppi_tallies` (
	`tenant_id` text NOT NULL,
	`hour` integer NOT NULL,
	`measure` text NOT NULL,
	`subject` text NOT NULL,
	`count` integer NOT NULL,
	PRIMARY KEY(`tenant_id`, `hour`, `measure`, `subject`)
);
--> statement-breakpoint
CREATE TABLE `goppi_attempts` (
	`operation_id` text NOT NULL,
	`attempt` integer NOT NULL,
	`receipt` text,
	`at` integer NOT NULL,
	`unchanged` integer NOT NULL,
	CONSTRAINT "goppi_attempts_unchanged" CHECK("goppi_attempts"."unchanged" = 1)
);
--> statement-breakpoint
CREATE UNIQUE INDEX `goppi_attempts_operation_id_attempt_unique` ON `goppi_attempts` (`operation_id`,`attempt`);--> statement-breakpoint
CREATE TABLE `goppi_checkpoints` (
	`id` integer PRIMARY KEY AUTOINCREMENT NOT NULL,
	`tenant_id` text NOT NULL,
	`sequence` integer NOT NULL,
	`hash` text NOT NULL,
	`at` integer NOT NULL,
	`keep_until` integer NOT NULL,
	`signed` text NOT NULL
);
--> statement-breakpoint
CREATE INDEX `goppi_checkpoints_by_end` ON `goppi_checkpoints` (`keep_until`);--> statement-breakpoint
CREATE UNIQUE INDEX `goppi_checkpoints_tenant_id_sequence_unique` ON `goppi_checkpoints` (`tenant_id`,`sequence`);--> statement-breakpoint
CREATE TABLE `goppi_cursors` (
	`name` text PRIMARY KEY NOT NULL,
	`position` text NOT NULL,
	`leased_until` integer NOT NULL
);
--> statement-breakpoint
CREATE TABLE `goppi_dead_letters` (
	`id` text PRIMARY KEY NOT NULL,
	`body` text NOT NULL,
	`at` integer NOT NULL,
	`tried_at` integer NOT NULL
);
--> statement-breakpoint
CREATE TABLE `goppi_log_keys` (
	`kid` text PRIMARY KEY NOT NULL,
	`jwk` text NOT NULL
);
--> statement-breakpoint
CREATE TABLE `goppi_channels` (
	`id` text PRIMARY KEY NOT NULL,
	`tenant_id` text NOT NULL,
	`url` text NOT NULL,
	`format` text NOT NULL,
	`occasion` text NOT NULL,
	`created_at` integer NOT NULL
);
--> statement-breakpoint
CREATE INDEX `goppi_channels_by_tenant` ON `goppi_channels` (`tenant_id`);--> statement-breakpoint
CREATE TABLE `goppi_unsettled` (
	`tenant_id` text NOT NULL,
	`operation_id` text NOT NULL,
	`user_id` text NOT NULL,
	`tool` text NOT NULL,
	`since` integer NOT NULL,
	PRIMARY KEY(`tenant_id`, `operation_id`)
);
--> statement-breakpoint
CREATE INDEX `goppi_unsettled_by_time` ON `goppi_unsettled` (`tenant_id`,`since`);--> statement-breakpoint
CREATE TABLE `goppi_connections` (
	`id` text PRIMARY KEY NOT NULL,
	`tenant_id` text NOT NULL,
	`user_id` text NOT NULL,
	`client_id` text NOT NULL,
	`client_name` text NOT NULL,
	`client_host` text NOT NULL,
	`client_domain` text,
	`scopes` text NOT NULL,
	`created_at` integer NOT NULL,
	`redeemed_at` integer,
	`refreshed_from` integer DEFAULT 0 NOT NULL,
	`revoked_at` integer
);
--> statement-breakpoint
CREATE INDEX `goppi_connections_by_user` ON `goppi_connections` (`tenant_id`,`user_id`,`redeemed_at`);--> statement-breakpoint
CREATE INDEX `goppi_connections_by_tenant` ON `goppi_connections` (`tenant_id`,`redeemed_at`);--> statement-breakpoint
CREATE TABLE `goppi_controls` (
	`tenant_id` text NOT NULL,
	`kind` text NOT NULL,
	`subject` text NOT NULL,
	`value` text NOT NULL,
	PRIMARY KEY(`tenant_id`, `kind`, `subject`)
);
--> statement-breakpoint
CREATE TABLE `goppi_rule_sets` (
	`tenant_id` text NOT NULL,
	`version` text NOT NULL,
	`rules` text NOT NULL,
	`created_at` integer NOT NULL,
	PRIMARY KEY(`tenant_id`, `version`)
);
--> statement-breakpoint
CREATE INDEX `goppi_rule_sets_by_time` ON `goppi_rule_sets` (`tenant_id`,`created_at`);