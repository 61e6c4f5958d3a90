CREATE TABLE `drafts` (
	`id` text PRIMARY KEY NOT NULL,
	`tenant_id` text NOT NULL,
	`meeting_id` text NOT NULL,
	`name` text NOT NULL,
	`content` text NOT NULL,
	`status` text NOT NULL,
	`revision` integer DEFAULT 1 NOT NULL
);
--> statement-breakpoint
CREATE UNIQUE INDEX `drafts_meeting_id_name_unique` ON `drafts` (`meeting_id`,`name`);--> statement-breakpoint
CREATE TABLE `group_members` (
	`tenant_id` text NOT NULL,
	`user_id` text NOT NULL,
	`group_id` text NOT NULL,
	PRIMARY KEY(`tenant_id`, `user_id`, `group_id`)
);
--> statement-breakpoint
CREATE TABLE `groups` (
	`id` text PRIMARY KEY NOT NULL,
	`tenant_id` text NOT NULL,
	`name` text NOT NULL,
	`external` integer NOT NULL,
	`position` integer NOT NULL,
	`revision` integer DEFAULT 1 NOT NULL
);
--> statement-breakpoint
CREATE INDEX `groups_by_tenant` ON `groups` (`tenant_id`,`position`);--> statement-breakpoint
CREATE TABLE `mail_domains` (
	`tenant_id` text NOT NULL,
	`domain` text NOT NULL,
	`outside` integer NOT NULL,
	PRIMARY KEY(`tenant_id`, `domain`)
);
--> statement-breakpoint
CREATE TABLE `meeting_versions` (
	`tenant_id` text NOT NULL,
	`meeting_id` text NOT NULL,
	`revision` integer NOT NULL,
	`title` text NOT NULL,
	`notes` text NOT NULL,
	PRIMARY KEY(`meeting_id`, `revision`)
);
--> statement-breakpoint
CREATE TABLE `meetings` (
	`id` text PRIMARY KEY NOT NULL,
	`tenant_id` text NOT NULL,
	`group_id` text NOT NULL,
	`title` text NOT NULL,
	`notes` text NOT NULL,
	`attendees` text NOT NULL,
	`sensitivity` text NOT NULL,
	`search_text` text NOT NULL,
	`created_at` text NOT NULL,
	`archived` integer DEFAULT false NOT NULL,
	`revision` integer DEFAULT 1 NOT NULL
);
--> statement-breakpoint
CREATE INDEX `meetings_by_time` ON `meetings` (`tenant_id`,`archived`,`created_at`,`id`);--> statement-breakpoint
CREATE INDEX `meetings_by_group` ON `meetings` (`tenant_id`,`archived`,`group_id`,`created_at`,`id`);--> statement-breakpoint
CREATE INDEX `meetings_by_sensitivity` ON `meetings` (`tenant_id`,`archived`,`sensitivity`,`group_id`,`created_at`,`id`);--> statement-breakpoint
CREATE INDEX `meetings_public` ON `meetings` (`tenant_id`,`archived`,`created_at`,`id`) WHERE sensitivity = 'PUBLIC';--> statement-breakpoint
CREATE TABLE `members` (
	`id` text PRIMARY KEY NOT NULL,
	`tenant_id` text NOT NULL,
	`user_id` text NOT NULL,
	`email` text NOT NULL,
	`role` text NOT NULL,
	`revision` integer DEFAULT 1 NOT NULL
);
--> statement-breakpoint
CREATE INDEX `members_by_role` ON `members` (`tenant_id`,`role`);--> statement-breakpoint
CREATE UNIQUE INDEX `members_user_id_tenant_id_unique` ON `members` (`user_id`,`tenant_id`);--> statement-breakpoint
CREATE UNIQUE INDEX `members_tenant_id_email_unique` ON `members` (`tenant_id`,`email`);--> statement-breakpoint
CREATE TABLE `minutes` (
	`id` text PRIMARY KEY NOT NULL,
	`tenant_id` text NOT NULL,
	`meeting_id` text NOT NULL,
	`title` text NOT NULL,
	`summary` text NOT NULL,
	`audience` text NOT NULL,
	`privacy_notice` text,
	`revision` integer DEFAULT 1 NOT NULL
);
--> statement-breakpoint
CREATE UNIQUE INDEX `minutes_meeting_id_unique` ON `minutes` (`meeting_id`);--> statement-breakpoint
CREATE TABLE `sent_mail` (
	`id` text PRIMARY KEY NOT NULL,
	`tenant_id` text NOT NULL,
	`draft_id` text NOT NULL,
	`recipients` text NOT NULL,
	`message_id` text NOT NULL,
	`sent_at` text NOT NULL
);
--> statement-breakpoint
CREATE TABLE `summaries` (
	`tenant_id` text NOT NULL,
	`meeting_id` text PRIMARY KEY NOT NULL,
	`text` text NOT NULL,
	`notes_hash` text NOT NULL
);
--> statement-breakpoint
CREATE TABLE `suppressions` (
	`tenant_id` text NOT NULL,
	`email` text NOT NULL,
	PRIMARY KEY(`tenant_id`, `email`)
);
--> statement-breakpoint
CREATE TABLE `tenants` (
	`id` text PRIMARY KEY NOT NULL,
	`name` text NOT NULL,
	`time_zone` text NOT NULL
);
