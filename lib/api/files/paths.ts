export const FS = "/api/2.0/fs";
