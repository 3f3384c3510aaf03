-- What format 3 changes: cited works are counted by their ids, and agreement by tokens too, so all is counted anew.
UPDATE documents SET counted = 0;
