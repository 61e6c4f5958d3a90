CREATE TRIGGER goppi_events_no_update BEFORE UPDATE ON goppi_events
BEGIN
	SELECT RAISE(ABORT, 'goppi_events is append-only');
END;
--> statement-breakpoint
CREATE TRIGGER goppi_events_no_delete BEFORE DELETE ON goppi_events
WHEN NOT EXISTS (SELECT 1 FROM goppi_checkpoints WHERE tenant_id = OLD.tenant_id AND sequence > OLD.sequence)
BEGIN
	SELECT RAISE(ABORT, 'goppi_events is append-only');
END;
--> statement-breakpoint
-- INSERT OR REPLACE deletes a row without firing the trigger above.
CREATE TRIGGER goppi_events_no_replace BEFORE INSERT ON goppi_events
WHEN EXISTS (SELECT 1 FROM goppi_events WHERE tenant_id = NEW.tenant_id AND sequence = NEW.sequence)
	OR EXISTS (SELECT 1 FROM goppi_events WHERE id = NEW.id)
	OR EXISTS (SELECT 1 FROM goppi_events WHERE rowid = NEW.rowid)
BEGIN
	SELECT RAISE(ABORT, 'goppi_events is append-only');
END;
--> statement-breakpoint
CREATE TRIGGER goppi_checkpoints_no_update BEFORE UPDATE ON goppi_checkpoints
BEGIN
	SELECT RAISE(ABORT, 'goppi_checkpoints is append-only');
END;
--> statement-breakpoint
CREATE TRIGGER goppi_checkpoints_no_delete BEFORE DELETE ON goppi_checkpoints
WHEN EXISTS (SELECT 1 FROM goppi_events WHERE tenant_id = OLD.tenant_id AND sequence <= OLD.sequence)
BEGIN
	SELECT RAISE(ABORT, 'goppi_checkpoints is append-only');
END;
--> statement-breakpoint
CREATE TRIGGER goppi_checkpoints_no_replace BEFORE INSERT ON goppi_checkpoints
WHEN EXISTS (SELECT 1 FROM goppi_checkpoints WHERE tenant_id = NEW.tenant_id AND sequence = NEW.sequence)
	OR EXISTS (SELECT 1 FROM goppi_checkpoints WHERE id = NEW.id)
BEGIN
	SELECT RAISE(ABORT, 'goppi_checkpoints is append-only');
END;
