"""The reviewer's page, and the same findings for pull requests, journals and CI."""
