"""What users take from a build beside its libraries: design documents, the report and wheels."""
