"""The procedures that a crisis space starts with. Changing them takes a new version and a new digest."""

VERSION = 1
DIGEST = "7e2b9346ab02362dd89b11f674b6a4fa84a7eba5ac1697b0bba8085639f9dce9"
PROCEDURES = {
    "recover": (
        "Stop every server and worker, and copy the home folder or dump the database before you change anything.",
        "Run `rotulus verify`. If only the tables differ from the ledger, `rotulus rebuild` mends them.",
        "If the ledger is damaged, do not rebuild: the tables may hold all that is left. Run `rotulus restore` with"
        " the folder of your backups.",
        "Run `rotulus crystallize` in each project, to learn again what happened after the backup.",
    ),
    "rotate-keys": (
        "Make a new operator's key with `rotulus token create --operator`, and see that it works.",
        "Give each holder a new key, and end the old one with `rotulus token revoke`. Its capabilities end with it.",
        "For a sealing key, open each entry with the old key, write it again under the new one, and forget the old"
        " entry. Keep the old key for as long as anything sealed with it must be kept.",
        "For an encrypted store, run `rotulus encrypt --rotate`, and put its new recovery key away.",
        "Keep the crisis space's key where the operator alone can reach it, and on another machine too.",
    ),
    "revoke": (
        "Shut a caller out at once by naming it in the setting passports.deny. No passport overrides that.",
        "Find its passports with `rotulus passport list`, and end each with `rotulus passport revoke`.",
        "Revoke a delegation's id to end every passport that its proxy signed.",
        "Add the same ids to the file or directory that other stores read, and revoke the caller's key.",
        "Read `rotulus audit --actor NAME` to learn what it did, and what it was refused.",
    ),
    "export": (
        "Run `rotulus verify` first, so that you know what you are carrying.",
        "Run `rotulus export FILE` for each workspace. Personal records go only if you say so.",
        "Sealed entries travel sealed. Carry their keys by another way than the file.",
        "Import the file into an empty store, and search there, before you give the old one up.",
    ),
}
