import { exportJWK, generateKeyPair, SignJWT } from "jose";

/** A key of some other party's: its public half, and a way to sign a JWT that is good for ten minutes. */
export async function signingKey(alg = "RS256") {
  const { publicKey, privateKey } = await generateKeyPair(alg);
  const kid = crypto.randomUUID();
  return {
    jwk: { ...(await exportJWK(publicKey)), kid, alg, use: "sig" },
    sign(claims, header = {}) {
      const iat = Math.floor(Date.now() / 1000);
      const jwt = new SignJWT({ iat, exp: iat + 600, jti: crypto.randomUUID(), ...claims });
      return jwt.setProtectedHeader({ alg, kid, ...header }).sign(privateKey);
    },
  };
}
