// wrangler.toml puts this in the place of the packages that read certificates, a seventh of the bundle. The passkey
// library needs them only to follow a certificate chain, and goppi refuses a passkey that comes with one.

class Absent {
  constructor() {
    throw new Error("Certificate chains are not supported.");
  }
}

/** The parser of ECDSA signatures makes some as it loads, and uses none. */
export class AlgorithmIdentifier {}

const NO_OID = "absent";

export {
  Absent as AuthorityKeyIdentifierExtension,
  Absent as BasicConstraints,
  Absent as Certificate,
  Absent as CRLDistributionPointsExtension,
  Absent as ExtendedKeyUsage,
  Absent as KeyDescription,
  Absent as RSAPublicKey,
  Absent as SubjectAlternativeName,
  Absent as SubjectKeyIdentifierExtension,
  Absent as X509Certificate,
  Absent as X509ChainBuilder,
  Absent as X509Crl,
  NO_OID as id_ce_basicConstraints,
  NO_OID as id_ce_extKeyUsage,
  NO_OID as id_ce_keyDescription,
  NO_OID as id_ce_subjectAltName,
  NO_OID as id_ml_dsa_44,
  NO_OID as id_ml_dsa_65,
  NO_OID as id_ml_dsa_87,
  NO_OID as id_rsaEncryption,
  NO_OID as id_sha1WithRSAEncryption,
  NO_OID as id_sha256WithRSAEncryption,
  NO_OID as id_sha384WithRSAEncryption,
  NO_OID as id_sha512WithRSAEncryption,
};
